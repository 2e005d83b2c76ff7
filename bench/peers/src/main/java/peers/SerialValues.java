package peers;

import com.hazelcast.core.HazelcastJsonValue;
import com.hazelcast.internal.json.Json;
import com.hazelcast.internal.json.JsonArray;
import com.hazelcast.internal.json.JsonObject;
import com.hazelcast.nio.serialization.genericrecord.GenericRecord;
import com.hazelcast.nio.serialization.genericrecord.GenericRecordBuilder;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.Supplier;
import java.util.stream.Stream;
import peers.SerialRecords.*;

/** Seeded random values of every kind, under the names that interop/serialization knows them by. */
final class SerialValues {
    /** Text lengths that take a record's data, and then an array's, across both changes of offset width. */
    private static final int[] EDGES = {241, 242, 243, 250, 251, 252, 65521, 65522, 65523, 65530, 65531, 65532};

    private final Random random;
    /** Hazelcast takes a Portable class's definition from its first value, which must therefore be complete. */
    private boolean complete;

    SerialValues(long seed) { random = new Random(seed); }

    void addTo(SerialSamples out, int round) {
        complete = round == 0;
        addBuiltIns(out);
        addCollections(out);
        addCompact(out);
        if (round < EDGES.length) {
            String text = "x".repeat(EDGES[round]);
            out.add("item", new Item(i64(), text));
            out.add("lists", lists(List.of(text)));
        }
        var whole = whole();
        out.add("portable", whole, "i64", "text", "part.name", "parts[1].id", "parts[any].id", "texts[any]", "nothing");
        out.add("portables", new ArrayList<>(List.of(whole, whole())));
    }

    private void addBuiltIns(SerialSamples out) {
        out.add("bool", random.nextBoolean());
        out.add("int8", (byte) i64());
        out.add("int16", (short) i64());
        out.add("int32", (int) i64());
        out.add("int64", i64());
        out.add("uint32", i64() & 0xffffffffL);
        out.add("uint64", u64().toBigInteger());
        out.add("bigint", big());
        out.add("float32", (float) f64());
        out.add("float64", f64());
        out.add("string", text());
        out.add("char", letter());
        out.add("uuid", new UUID(i64(), i64()));
        out.add("decimal", price());
        out.add("time", time());
        for (Object local : List.of(Date.from(time().toInstant()), date(), time().toLocalTime(), time().toLocalDateTime())) {
            out.add("local time", local);
        }
        var lists = lists(List.of());
        out.add("[]bool", lists.b());
        out.add("[]byte", lists.i8());
        out.add("[]int16", lists.i16());
        out.add("[]int32", lists.i32());
        out.add("[]int64", lists.i64());
        out.add("[]float32", lists.f32());
        out.add("[]float64", lists.f64());
        out.add("[]string", some(this::text).toArray(String[]::new));
        var document = new HazelcastJsonValue(new JsonObject().add("id", i64()).add("name", text()).toString());
        out.add("json", document, "id", "name", "nothing");
        out.add("json item", document);
        var parts = new JsonArray();
        some(() -> bit() ? new JsonObject().add("id", i64()) : bit() ? new JsonObject().add("id", Json.NULL) : new JsonObject())
                .forEach(parts::add);
        out.add("json", new HazelcastJsonValue(new JsonObject().add("parts", parts).toString()),
                "parts[any].id", "parts[1].id", "nothing[any]");
    }

    private void addCollections(SerialSamples out) {
        List<Long> longs = some(this::i64);
        for (Object collection : List.of(longs.toArray(), new LinkedList<>(longs), new CopyOnWriteArrayList<>(longs),
                new HashSet<>(longs), new LinkedHashSet<>(longs), new TreeSet<>(longs), new CopyOnWriteArraySet<>(longs),
                new ConcurrentSkipListSet<>(longs), new ArrayDeque<>(longs))) {
            out.add("collection", collection);
        }
        var map = new HashMap<Integer, String>(); // its small keys come in order, as Go's do
        some(this::text).forEach(text -> map.put(map.size(), text));
        out.add("map", map);
        for (Object other : List.of(new LinkedHashMap<>(map), new TreeMap<>(map), new ConcurrentHashMap<>(map),
                new ConcurrentSkipListMap<>(map))) {
            out.add("other map", other);
        }
        out.add("entry", new AbstractMap.SimpleEntry<>(text(), item()));
        out.add("entry", new AbstractMap.SimpleImmutableEntry<>(text(), item()));
        out.add("[]*item", some(() -> maybe(item())));
        out.add("[][]int64", some(this::longs));
        out.add("serializable", Duration.ofSeconds(random.nextInt()));
    }

    private void addCompact(SerialSamples out) {
        out.add("fixed", fixed(), "b8", "i64", "u8");
        out.add("nullable", new Nullable(maybe(random.nextBoolean()), maybe((float) f64()), maybe(f64()),
                maybe((short) i64()), maybe((int) i64()), maybe(i64()), maybe((byte) i64())), "i64");
        out.add("lists", lists(some(this::text)), "b[9]", "i64[any]", "maybeI64[any]", "strings[2]");
        out.add("order", order(3), "note", "next.next.fixed.i32", "items[0].name", "items[any].id", "nothing");
        var counts = new HashMap<Integer, Long>();
        some(this::i64).forEach(count -> counts.put((int) i64(), count));
        out.add("foreign", new Foreign(text(), Colour.values()[random.nextInt(2)], date(), time().toLocalTime(),
                time().toLocalDateTime(), (int) i64(), new HashSet<>(some(this::i64)), counts, price(),
                some(this::date).toArray(LocalDate[]::new)));

        // UTF-16 puts the last two names in the opposite order to UTF-8.
        List<long[]> rows = some(this::longs);
        String astral = text(), wide = text();
        out.addAs("generic", GenericRecordBuilder.compact("generic")
                .setArrayOfGenericRecord("Rows", rows.stream()
                        .map(row -> GenericRecordBuilder.compact("ramjet.Nested").setArrayOfInt64("items", row).build())
                        .toArray(GenericRecord[]::new))
                .setString("\ud83d\ude00", astral).setString("\uff21", wide).build(),
                Map.of("rows", rows, "astral", astral, "wide", wide));
    }

    private Fixed fixed() {
        return new Fixed(bit(), bit(), bit(), bit(), bit(), bit(), bit(), bit(), bit(), (float) f64(), f64(), (short) i64(),
                (int) i64(), i64(), (byte) i64(), (int) i64() & 0xffff, i64() & 0xffffffffL, (short) (i64() & 0xff));
    }

    private Lists lists(List<String> strings) {
        int n = random.nextInt(20);
        var lists = new Lists(new boolean[n], new float[n], new double[n], new short[n], new int[n], longs(), new byte[n],
                some(() -> maybe(bit())).toArray(Boolean[]::new), some(() -> maybe(i64())).toArray(Long[]::new), strings,
                some(this::time).toArray(OffsetDateTime[]::new), some(this::u64).toArray(BigDecimal[]::new));
        for (int i = 0; i < n; i++) {
            lists.b()[i] = bit();
            lists.f32()[i] = (float) f64();
            lists.f64()[i] = f64();
            lists.i16()[i] = (short) i64();
            lists.i32()[i] = (int) i64();
            lists.i8()[i] = (byte) i64();
        }
        return lists;
    }

    private Order order(int depth) {
        var byName = new LinkedHashMap<String, Item>();
        some(this::item).forEach(item -> byName.put("key" + byName.size(), item));
        return new Order(maybe(new BigDecimal(big())), maybe(byName), fixed(), maybe(some(this::item)),
                depth == 0 ? null : maybe(order(depth - 1)), maybe(text()), time(), u64());
    }

    private Whole whole() {
        var lists = lists(List.of());
        var parts = Stream.generate(this::part).limit(1 + random.nextInt(3)).toArray(Part[]::new);
        return new Whole(bit(), (byte) i64(), (short) i64(), (int) i64(), i64(), (float) f64(), f64(), letter(), maybe(text()),
                maybe(price()), time().toLocalTime(), maybe(date()), time().toLocalDateTime(), time(), maybe(part()), lists.b(),
                lists.i8(), maybe(longs()), some(this::text).toArray(String[]::new), some(this::price).toArray(BigDecimal[]::new),
                maybe(some(this::date).toArray(LocalDate[]::new)), lists.times(), maybe(parts));
    }

    private Item item() { return new Item(i64(), text()); }

    private Part part() { return new Part(i64(), text()); }

    private boolean bit() { return random.nextBoolean(); }

    private long i64() { return random.nextLong() >> random.nextInt(64); }

    private long[] longs() { return some(this::i64).stream().mapToLong(n -> n).toArray(); }

    private double f64() { return random.nextGaussian() * Math.pow(10, random.nextInt(60) - 30); }

    private BigDecimal u64() { return new BigDecimal(new BigInteger(Math.min(64, random.nextInt(80)), random)); }

    private BigInteger big() {
        var magnitude = bit() ? new BigInteger(random.nextInt(200), random) : BigInteger.ONE.shiftLeft(8 * random.nextInt(1, 12) - 1);
        return bit() ? magnitude : magnitude.negate();
    }

    private BigDecimal price() { return new BigDecimal(big(), random.nextInt(-3, 9)); }

    private char letter() { return (char) random.nextInt(0xd800); }

    private String text() {
        var text = new StringBuilder();
        some(() -> bit() ? random.nextInt(0x800) : random.nextInt(0xe000, 0x20000)).forEach(text::appendCodePoint);
        return text.toString();
    }

    private LocalDate date() { return time().toLocalDate(); }

    private OffsetDateTime time() {
        return Instant.ofEpochSecond(random.nextLong(-60_000_000_000L, 250_000_000_000L), random.nextInt(1_000_000_000))
                .atOffset(ZoneOffset.ofTotalSeconds(900 * random.nextInt(-72, 73)));
    }

    private <T> T maybe(T value) { return complete || random.nextInt(4) > 0 ? value : null; }

    private <T> List<T> some(Supplier<T> item) { return new ArrayList<>(Stream.generate(item).limit(random.nextInt(7)).toList()); }
}
