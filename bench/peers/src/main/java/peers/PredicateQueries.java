package peers;

import com.hazelcast.config.Config;
import com.hazelcast.core.Hazelcast;
import com.hazelcast.core.HazelcastInstance;
import com.hazelcast.internal.json.Json;
import com.hazelcast.internal.json.JsonArray;
import com.hazelcast.internal.json.JsonObject;
import com.hazelcast.internal.json.JsonValue;
import com.hazelcast.internal.serialization.InternalSerializationService;
import com.hazelcast.internal.serialization.impl.HeapData;
import com.hazelcast.internal.serialization.impl.compact.Schema;
import com.hazelcast.internal.serialization.impl.compact.schema.MemberSchemaService;
import com.hazelcast.instance.impl.HazelcastInstanceProxy;
import com.hazelcast.map.IMap;
import com.hazelcast.projection.Projection;
import com.hazelcast.query.Predicate;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;

/**
 * Fills the maps of one member with random entries, and answers serialized predicates and projections on them.
 * The arguments are the files of the request and of the response, whose JSON interop/predicates defines.
 */
public final class PredicateQueries {
    private final HazelcastInstance member = startMember();
    private final InternalSerializationService serialization = ((HazelcastInstanceProxy) member).getSerializationService();
    /** The position of each serialized key in its map. */
    private final Map<String, Integer> positions = new HashMap<>();

    public static void main(String[] args) throws IOException {
        try {
            JsonObject request = Json.parse(Files.readString(Path.of(args[0]))).asObject();
            Files.writeString(Path.of(args[1]), new PredicateQueries().respond(request).toString());
        } finally {
            Hazelcast.shutdownAll();
        }
    }

    private static HazelcastInstance startMember() {
        Config config = new Config().setClusterName("predicates")
                .setProperty("hazelcast.phone.home.enabled", "false")
                .setProperty("hazelcast.socket.bind.any", "false")
                .setProperty("hazelcast.wait.seconds.before.join", "0")
                .setProperty("hazelcast.logging.type", "none");
        var network = config.getNetworkConfig().setPort(0);
        network.getInterfaces().setEnabled(true).addInterface("127.0.0.1");
        network.getJoin().getMulticastConfig().setEnabled(false);
        network.getJoin().getAutoDetectionConfig().setEnabled(false);
        return Hazelcast.newHazelcastInstance(config);
    }

    private JsonObject respond(JsonObject request) throws IOException {
        var source = new PredicateEntries(request.getLong("Seed", 0), request.get("Pools").asObject());
        JsonObject maps = Json.object();
        for (JsonValue name : request.get("Maps").asArray()) {
            maps.add(name.asString(), fill(name.asString(), source, request.getInt("Size", 0)));
        }
        JsonArray answers = new JsonArray();
        for (JsonValue question : request.get("Questions").asArray()) {
            answers.add(answer(question.asObject()));
        }
        return Json.object().add("Maps", maps).add("Answers", answers).add("Schemas", schemas());
    }

    private JsonArray fill(String name, PredicateEntries source, int size) {
        JsonArray entries = new JsonArray();
        for (int id = 0; id < size; id++) {
            Object key = source.key(name, id);
            Object value = source.value(name);
            member.getMap(name).set(key, value);
            positions.put(encode(key), id);
            entries.add(Json.object().add("Key", encode(key)).add("Value", encode(value)));
        }
        return entries;
    }

    private JsonObject answer(JsonObject question) {
        IMap<Object, Object> map = member.getMap(question.getString("Map", null));
        JsonArray results = new JsonArray();
        try {
            Predicate<Object, Object> predicate = decode(question.get("Predicate"));
            Projection<Map.Entry<Object, Object>, Object> projection = decode(question.get("Projection"));
            if (projection != null) {
                map.project(projection, predicate).forEach(result -> results.add(encode(result)));
                return Json.object().add("Projected", results);
            }
            map.keySet(predicate).forEach(key -> results.add(positions.get(encode(key))));
            return Json.object().add("Selected", results);
        } catch (RuntimeException e) {
            return Json.object().add("Error", e.toString());
        }
    }

    private JsonArray schemas() throws IOException {
        MemberSchemaService service = ((HazelcastInstanceProxy) member).getOriginal().node.getSchemaService();
        JsonArray schemas = new JsonArray();
        for (Schema schema : service.getAllSchemas()) {
            var out = serialization.createObjectDataOutput();
            schema.writeData(out);
            schemas.add(Base64.getEncoder().encodeToString(out.toByteArray()));
        }
        return schemas;
    }

    private <T> T decode(JsonValue data) {
        return data == null ? null : serialization.toObject(new HeapData(Base64.getDecoder().decode(data.asString())));
    }

    private String encode(Object value) {
        return value == null ? "" : Base64.getEncoder().encodeToString(serialization.toData(value).toByteArray());
    }
}
