package peers;

import com.hazelcast.core.HazelcastJsonValue;
import com.hazelcast.internal.json.Json;
import com.hazelcast.internal.json.JsonArray;
import com.hazelcast.internal.json.JsonObject;
import com.hazelcast.internal.json.JsonValue;
import com.hazelcast.nio.serialization.ClassDefinition;
import com.hazelcast.nio.serialization.ClassDefinitionBuilder;
import com.hazelcast.nio.serialization.genericrecord.GenericRecord;
import com.hazelcast.nio.serialization.genericrecord.GenericRecordBuilder;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.util.Date;
import java.util.Random;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Random keys and values for {@link PredicateQueries}, drawn from pools of texts that are listed by type. */
final class PredicateEntries {
    private static final ClassDefinition INNER = new ClassDefinitionBuilder(1, 2)
            .addIntField("n").addStringField("s").addLongArrayField("longs").build();
    private static final ClassDefinition OUTER = new ClassDefinitionBuilder(1, 1)
            .addBooleanField("flag").addByteField("i8").addShortField("i16").addIntField("i32").addLongField("i64")
            .addFloatField("f32").addDoubleField("f64").addStringField("s").addDecimalField("dec")
            .addDateField("date").addTimeField("time").addTimestampField("stamp").addTimestampWithTimezoneField("instant")
            .addLongArrayField("longs").addStringArrayField("tags").addCharField("char")
            .addPortableField("inner", INNER).addPortableArrayField("items", INNER).build();

    private final Random random;
    private final JsonObject pools;

    PredicateEntries(long seed, JsonObject pools) {
        this.random = new Random(seed);
        this.pools = pools;
    }

    Object key(String map, int id) {
        return switch (map) {
            case "compact", "portable" -> GenericRecordBuilder.compact("Key").setInt32("id", id).setString("region", text()).build();
            case "json" -> new HazelcastJsonValue(Json.object().add("id", id).add("region", text()).toString());
            default -> id;
        };
    }

    /** Returns a value for a map, which is named for a format or for the pool of its built-in type. */
    Object value(String map) {
        return switch (map) {
            case "compact" -> compact();
            case "portable" -> outer(GenericRecordBuilder.portable(OUTER), () -> GenericRecordBuilder.portable(INNER))
                    .setChar("char", pick("char").charAt(0)).build();
            case "json" -> new HazelcastJsonValue(json().toString());
            case "mixed" -> value(new String[] {"i32", "i64", "f64", "s", "flag", "uuid", "dec", "json"}[random.nextInt(8)]);
            case "flag" -> random.nextBoolean();
            case "i32" -> Integer.valueOf(pick(map));
            case "i64" -> Long.valueOf(pick(map));
            case "f64" -> Double.valueOf(pick(map));
            case "char" -> pick(map).charAt(0);
            case "uuid" -> UUID.fromString(pick(map));
            case "dec" -> new BigDecimal(pick(map));
            case "big" -> new BigInteger(pick(map));
            case "millis" -> new Date(Long.parseLong(pick(map)));
            default -> pick(map);
        };
    }

    /** Compact values have two schemas, one of which lacks the field "opt". */
    private GenericRecord compact() {
        GenericRecordBuilder record = outer(GenericRecordBuilder.compact("Outer"), () -> GenericRecordBuilder.compact("Inner"));
        return (random.nextInt(4) == 0 ? record : record.setNullableInt32("opt", nullable("i32", Integer::valueOf))).build();
    }

    private GenericRecordBuilder outer(GenericRecordBuilder record, Supplier<GenericRecordBuilder> nested) {
        Supplier<GenericRecord> inner = () -> nested.get()
                .setInt32("n", Integer.parseInt(pick("i32"))).setString("s", text()).setArrayOfInt64("longs", longs()).build();
        return record.setBoolean("flag", random.nextBoolean())
                .setInt8("i8", Byte.parseByte(pick("i8")))
                .setInt16("i16", Short.parseShort(pick("i8")))
                .setInt32("i32", Integer.parseInt(pick("i32")))
                .setInt64("i64", Long.parseLong(pick("i64")))
                .setFloat32("f32", Float.parseFloat(pick("f64")))
                .setFloat64("f64", Double.parseDouble(pick("f64")))
                .setString("s", text())
                .setDecimal("dec", nullable("dec", BigDecimal::new))
                .setDate("date", nullable("date", LocalDate::parse))
                .setTime("time", nullable("time", LocalTime::parse))
                .setTimestamp("stamp", nullable("stamp", LocalDateTime::parse))
                .setTimestampWithTimezone("instant", nullable("instant", OffsetDateTime::parse))
                .setArrayOfInt64("longs", longs())
                .setArrayOfString("tags", array(this::text, String[]::new))
                .setGenericRecord("inner", orNull(inner.get()))
                .setArrayOfGenericRecord("items", array(inner, GenericRecord[]::new));
    }

    private JsonObject json() {
        JsonObject document = jsonInner();
        put(document, "flag", Json.value(random.nextBoolean()));
        put(document, "i64", Json.parse(pick("i64")));
        put(document, "number", Json.parse(pick("number")));
        put(document, "tags", jsonArray(() -> Json.value(text())));
        put(document, "inner", jsonInner());
        put(document, "items", jsonArray(this::jsonInner));
        return document;
    }

    private JsonObject jsonInner() {
        JsonObject object = Json.object();
        put(object, "n", Json.parse(pick("i32")));
        put(object, "longs", jsonArray(() -> Json.parse(pick("i64"))));
        put(object, "s", Json.value(pick("s")));
        return object;
    }

    /** Adds a member, or sometimes a null, or nothing. */
    private void put(JsonObject object, String name, JsonValue value) {
        int choice = random.nextInt(10);
        if (choice > 0) {
            object.add(name, choice == 1 ? Json.NULL : value);
        }
    }

    private JsonArray jsonArray(Supplier<JsonValue> item) {
        JsonArray array = new JsonArray();
        Stream.generate(item).limit(random.nextInt(4)).forEach(array::add);
        return array;
    }

    private long[] longs() {
        return orNull(Stream.generate(() -> pick("i64")).limit(random.nextInt(4)).mapToLong(Long::parseLong).toArray());
    }

    private <T> T[] array(Supplier<T> item, IntFunction<T[]> newArray) {
        return orNull(Stream.generate(item).limit(random.nextInt(4)).toArray(newArray));
    }

    private String text() {
        return orNull(pick("s"));
    }

    private <T> T nullable(String pool, Function<String, T> parse) {
        return orNull(parse.apply(pick(pool)));
    }

    private <T> T orNull(T value) {
        return random.nextInt(6) == 0 ? null : value;
    }

    private String pick(String pool) {
        JsonArray texts = pools.get(pool).asArray();
        return texts.get(random.nextInt(texts.size())).asString();
    }
}
