package peers;

import com.hazelcast.core.HazelcastJsonValue;
import com.hazelcast.internal.json.Json;
import com.hazelcast.internal.json.JsonArray;
import com.hazelcast.internal.json.JsonObject;
import com.hazelcast.internal.json.JsonValue;
import com.hazelcast.internal.serialization.Data;
import com.hazelcast.internal.serialization.InternalSerializationService;
import com.hazelcast.internal.serialization.impl.DefaultSerializationServiceBuilder;
import com.hazelcast.internal.serialization.impl.compact.Schema;
import com.hazelcast.internal.serialization.impl.compact.SchemaService;
import com.hazelcast.internal.util.HashUtil;
import com.hazelcast.query.impl.getters.Extractors;
import com.hazelcast.query.impl.getters.MultiResult;
import java.lang.reflect.Array;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.*;
import java.time.format.DateTimeFormatter;
import java.util.*;

/**
 * Serializes seeded random values with Hazelcast, and writes each one's bytes beside the same value as JSON.
 * Arguments: the seed, the number of rounds, and the file to write.
 */
public final class SerialSamples implements SchemaService {
    private final Map<Long, Schema> schemas = new LinkedHashMap<>();
    private final InternalSerializationService service =
            new DefaultSerializationServiceBuilder().setSchemaService(this).build();
    private final Extractors extractors = Extractors.newBuilder(service).build();
    private final JsonArray samples = new JsonArray();

    public static void main(String[] args) throws Exception {
        var out = new SerialSamples();
        var values = new SerialValues(Long.parseLong(args[0]));
        for (int round = 0; round < Integer.parseInt(args[1]); round++) {
            values.addTo(out, round);
        }
        var schemas = new JsonArray();
        for (Schema schema : out.schemas.values()) {
            var bytes = out.service.createObjectDataOutput();
            schema.writeData(bytes);
            schemas.add(new JsonObject().add("id", schema.getSchemaId()).add("bytes", json(bytes.toByteArray())));
        }
        Files.writeString(Path.of(args[2]), new JsonObject().add("schemas", schemas).add("samples", out.samples).toString());
    }

    /** Adds a value, with what Hazelcast's queries find at some of its attributes. */
    void add(String kind, Object value, String... attributes) {
        addAs(kind, value, value, attributes);
    }

    /** Adds a value whose JSON form is that of another. */
    void addAs(String kind, Object value, Object content, String... attributes) {
        Data data = service.toData(value);
        var found = new JsonObject();
        for (String attribute : attributes) {
            Object result = extractors.extract(data, attribute, null);
            var results = result instanceof MultiResult<?> many ? many.getResults() : Collections.singletonList(result);
            found.add(attribute, json(results));
        }
        samples.add(new JsonObject().add("kind", kind).add("data", json(data.toByteArray())).add("content", json(content))
                .add("hash", data.getPartitionHash()).add("partition", HashUtil.hashToIndex(data.getPartitionHash(), 271))
                .add("attributes", found));
    }

    /** Returns the value in the form that Go's JSON package reads. */
    private static JsonValue json(Object value) {
        if (value == null) return Json.NULL;
        if (value instanceof Number || value instanceof Boolean) return Json.parse(value.toString());
        if (value instanceof HazelcastJsonValue document) return Json.parse(document.getValue());
        if (value instanceof byte[] bytes) return Json.value(Base64.getEncoder().encodeToString(bytes));
        if (value instanceof Date date) return json(date.toInstant().atOffset(ZoneOffset.UTC));
        if (value instanceof LocalTime time) return json(time.atDate(LocalDate.of(0, 1, 1)));
        if (value instanceof LocalDate date) return json(date.atStartOfDay());
        if (value instanceof LocalDateTime time) return json(time.atOffset(ZoneOffset.UTC));
        if (value instanceof OffsetDateTime time) return Json.value(time.format(DateTimeFormatter.ISO_OFFSET_DATE_TIME));
        if (value instanceof Collection<?> items) return json(items.toArray());
        if (value instanceof Map.Entry<?, ?> entry) return json(Map.of("key", entry.getKey(), "value", entry.getValue()));
        if (value.getClass().isArray()) {
            var items = new JsonArray();
            for (int i = 0; i < Array.getLength(value); i++) items.add(json(Array.get(value, i)));
            return items;
        }
        var members = new JsonObject();
        if (value instanceof Map<?, ?> map) {
            map.forEach((key, item) -> members.add(key.toString(), json(item)));
        } else if (value instanceof Record) {
            for (var component : value.getClass().getRecordComponents()) {
                try {
                    members.add(component.getName(), json(component.getAccessor().invoke(value)));
                } catch (ReflectiveOperationException e) {
                    throw new IllegalStateException(e);
                }
            }
        } else {
            return Json.value(value.toString());
        }
        return members;
    }

    @Override public Schema get(long id) { return schemas.get(id); }

    @Override public void put(Schema schema) { schemas.put(schema.getSchemaId(), schema); }

    @Override public void putLocal(Schema schema) { put(schema); }
}
