package peers;

import com.hazelcast.core.HazelcastJsonValue;
import com.hazelcast.nio.serialization.ClassDefinition;
import com.hazelcast.nio.serialization.ClassDefinitionBuilder;
import com.hazelcast.nio.serialization.genericrecord.GenericRecord;
import com.hazelcast.nio.serialization.genericrecord.GenericRecordBuilder;
import java.math.BigDecimal;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;

/** The values that {@link ServerScript} stores. Each has the attributes id, item and to.city. */
final class ServerValues {
    private static final ClassDefinition PLACE = new ClassDefinitionBuilder(1, 1).addStringField("city").build();
    private static final ClassDefinition ORDER = new ClassDefinitionBuilder(1, 2).addLongField("id").addStringField("item")
            .addPortableField("to", PLACE).addPortableArrayField("via", PLACE).addDecimalArrayField("fees").addIntArrayField("sizes").build();

    static final String[] COMPACT_ONLY = {
        "paid", "small", "medium", "count", "ratio", "weight", "price", "day", "time", "stamp", "at", "maybe",
        "sizes", "none", "flags", "tags", "to", "via", "fees", "sizes[1]", "via[0].city", "missing",
    };

    static GenericRecord compact(long id) {
        OffsetDateTime at = OffsetDateTime.of(2024, 2, 29, 23, 59, (int) id, 123, ZoneOffset.ofHoursMinutes(-3, -30));
        GenericRecord place = GenericRecordBuilder.compact("Place").setString("city", city(id)).build();
        return GenericRecordBuilder.compact("Sale").setInt64("id", id).setString("item", item(id)).setGenericRecord("to", place)
                .setBoolean("paid", id % 2 == 0).setInt8("small", (byte) -id).setInt16("medium", (short) (-300 * id)).setInt32("count", (int) id)
                .setFloat32("ratio", id / 3f).setFloat64("weight", id / 7d).setDecimal("price", BigDecimal.valueOf(64 * (id - 5), 2))
                .setDate("day", at.toLocalDate()).setTime("time", at.toLocalTime()).setTimestamp("stamp", at.toLocalDateTime())
                .setTimestampWithTimezone("at", at).setNullableInt32("maybe", id % 2 == 0 ? null : 1)
                .setArrayOfInt32("sizes", new int[] {1, (int) id}).setArrayOfInt64("none", new long[0])
                .setArrayOfBoolean("flags", new boolean[] {true, false}).setArrayOfString("tags", new String[] {null, item(id)})
                .setArrayOfGenericRecord("via", new GenericRecord[] {place, place}).setArrayOfDecimal("fees", new BigDecimal[] {BigDecimal.TEN})
                .build();
    }

    static GenericRecord portable(long id) {
        GenericRecord place = GenericRecordBuilder.portable(PLACE).setString("city", city(id)).build();
        return GenericRecordBuilder.portable(ORDER).setInt64("id", id).setString("item", item(id)).setGenericRecord("to", place)
                .setArrayOfGenericRecord("via", new GenericRecord[] {place, place}).setArrayOfDecimal("fees", new BigDecimal[] {BigDecimal.TEN})
                .setArrayOfInt32("sizes", new int[] {1, (int) id}).build();
    }

    static HazelcastJsonValue json(long id) {
        return new HazelcastJsonValue("{\"id\": %d, \"item\": \"%s\", \"to\": {\"city\": \"%s\"}}".formatted(id, item(id), city(id)));
    }

    private static String item(long id) {
        return "item" + id % 3;
    }

    private static String city(long id) {
        return id % 2 == 0 ? "Oslo" : "Z\u00fcrich";
    }
}
