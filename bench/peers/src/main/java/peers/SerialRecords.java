package peers;

import com.hazelcast.nio.serialization.Portable;
import com.hazelcast.nio.serialization.PortableReader;
import com.hazelcast.nio.serialization.PortableWriter;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.*;
import java.util.*;

/**
 * The records that {@link SerialValues} fills. Zero-config Compact writes variable fields as they are declared,
 * and Go by name, so those whose bytes are compared declare them in alphabetical order.
 */
final class SerialRecords {
    public record Fixed(boolean b0, boolean b1, boolean b2, boolean b3, boolean b4, boolean b5, boolean b6, boolean b7,
            boolean b8, float f32, double f64, short i16, int i32, long i64, byte i8, int u16, long u32, short u8) {}

    public record Nullable(Boolean b, Float f32, Double f64, Short i16, Integer i32, Long i64, Byte i8) {}

    public record Lists(boolean[] b, float[] f32, double[] f64, short[] i16, int[] i32, long[] i64, byte[] i8,
            Boolean[] maybeB, Long[] maybeI64, List<String> strings, OffsetDateTime[] times, BigDecimal[] u64) {}

    public record Item(long id, String name) {}

    public record Order(BigDecimal big, Map<String, Item> byName, Fixed fixed, List<Item> items, Order next,
            String note, OffsetDateTime time, BigDecimal u64) {}

    public enum Colour { RED, GREEN }

    /** What Go reads but would write otherwise. */
    public record Foreign(String zebra, Colour colour, LocalDate date, LocalTime clock, LocalDateTime local, int id,
            Set<Long> set, Map<Integer, Long> counts, BigDecimal price, LocalDate[] dates) {}

    private interface Written extends Portable {
        @Override default int getFactoryId() { return 1; }

        @Override default void readPortable(PortableReader in) { throw new UnsupportedOperationException("only written"); }
    }

    public record Part(long id, String name) implements Written {
        @Override public int getClassId() { return 1; }

        @Override public void writePortable(PortableWriter out) throws IOException {
            out.writeLong("id", id);
            out.writeString("name", name);
        }
    }

    public record Whole(boolean b, byte i8, short i16, int i32, long i64, float f32, double f64, char letter,
            String text, BigDecimal price, LocalTime clock, LocalDate date, LocalDateTime local, OffsetDateTime time,
            Part part, boolean[] bools, byte[] bytes, long[] longs, String[] texts, BigDecimal[] prices,
            LocalDate[] dates, OffsetDateTime[] times, Part[] parts) implements Written {
        @Override public int getClassId() { return 2; }

        @Override public void writePortable(PortableWriter out) throws IOException {
            out.writeBoolean("b", b);
            out.writeByte("i8", i8);
            out.writeShort("i16", i16);
            out.writeInt("i32", i32);
            out.writeLong("i64", i64);
            out.writeFloat("f32", f32);
            out.writeDouble("f64", f64);
            out.writeChar("letter", letter);
            out.writeString("text", text);
            out.writeDecimal("price", price);
            out.writeTime("clock", clock);
            out.writeDate("date", date);
            out.writeTimestamp("local", local);
            out.writeTimestampWithTimezone("time", time);
            out.writePortable("part", part);
            out.writeBooleanArray("bools", bools);
            out.writeByteArray("bytes", bytes);
            out.writeLongArray("longs", longs);
            out.writeStringArray("texts", texts);
            out.writeDecimalArray("prices", prices);
            out.writeDateArray("dates", dates);
            out.writeTimestampWithTimezoneArray("times", times);
            out.writePortableArray("parts", parts);
        }
    }
}
