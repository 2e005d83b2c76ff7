package peers;

import static com.hazelcast.jet.aggregate.AggregateOperations.averagingLong;
import static com.hazelcast.jet.aggregate.AggregateOperations.counting;
import static com.hazelcast.jet.aggregate.AggregateOperations.maxBy;
import static com.hazelcast.jet.aggregate.AggregateOperations.summingLong;

import com.hazelcast.function.ComparatorEx;
import com.hazelcast.internal.json.Json;
import com.hazelcast.internal.json.JsonObject;
import com.hazelcast.internal.json.JsonValue;
import com.hazelcast.jet.Traverser;
import com.hazelcast.jet.Traversers;
import com.hazelcast.jet.aggregate.AggregateOperation1;
import com.hazelcast.jet.core.AbstractProcessor;
import com.hazelcast.jet.core.EventTimeMapper;
import com.hazelcast.jet.core.EventTimePolicy;
import com.hazelcast.jet.core.ProcessorMetaSupplier;
import com.hazelcast.jet.pipeline.BatchStage;
import com.hazelcast.jet.pipeline.JoinClause;
import com.hazelcast.jet.pipeline.Pipeline;
import com.hazelcast.jet.pipeline.Sources;
import com.hazelcast.jet.pipeline.StreamStage;
import com.hazelcast.jet.pipeline.WindowDefinition;
import com.hazelcast.jet.pipeline.test.TestSources;
import java.io.Serializable;
import java.util.List;

/** One scenario of the differential test in Jet's Pipeline API. interop/scenario_test.go explains the fields. */
record Scenario(String stage, String op, boolean keyed, boolean bounded, long size, long step, long lag, long recount,
                List<Item> items, List<Item> table) implements Serializable {
    record Item(long key, long value, long time, int partition) implements Serializable {}

    static Scenario parse(JsonObject s) {
        return new Scenario(s.get("Stage").asString(), s.get("Op").asString(),
                s.get("Keyed").asBoolean(), s.get("Bounded").asBoolean(),
                s.get("Size").asLong(), s.get("Step").asLong(), s.get("Lag").asLong(), s.get("Recount").asLong(),
                parseItems(s.get("Items")), parseItems(s.get("Table")));
    }

    private static List<Item> parseItems(JsonValue items) {
        return items.asArray().values().stream().map(JsonValue::asObject)
                .map(i -> new Item(i.get("Key").asLong(), i.get("Value").asLong(), i.get("Time").asLong(), i.get("Partition").asInt()))
                .toList();
    }

    StreamStage<JsonObject> build(Pipeline p) {
        StreamStage<Item> in = read(p);
        JoinClause<Long, Item, Item, Item> onKey = JoinClause.onKeys(Item::key, Item::key);
        StreamStage<JsonObject> rows = switch (stage) {
            case "tumbling" -> windows(in, WindowDefinition.tumbling(size));
            case "sliding" -> windows(in, WindowDefinition.sliding(size, step));
            case "session" -> windows(in, WindowDefinition.session(size));
            case "rolling" -> keyed
                    ? in.groupingKey(Item::key).rollingAggregate(operation()).map(e -> row(e.getKey(), e.getValue()))
                    : in.rollingAggregate(operation()).map(value -> row(0, value));
            case "inner join" -> in.innerHashJoin(batch(p, table), onKey, Scenario::joined);
            case "left join" -> in.hashJoin(batch(p, table), onKey, Scenario::joined);
            default -> throw new IllegalArgumentException("no stage " + stage);
        };
        return recount == 0 ? rows : rows.window(WindowDefinition.tumbling(recount)).aggregate(counting())
                .map(w -> row(0, w.result(), w.start(), w.end()));
    }

    private StreamStage<Item> read(Pipeline p) {
        if (bounded) {
            return batch(p, items).addTimestamps(Item::time, lag);
        }
        return p.readFrom(Sources.<Item>streamFromProcessorWithWatermarks("items", true,
                policy -> ProcessorMetaSupplier.of(1, () -> new Replay(items, policy)))).withNativeTimestamps(lag);
    }

    private static BatchStage<Item> batch(Pipeline p, List<Item> items) {
        return p.readFrom(TestSources.items(items));
    }

    private StreamStage<JsonObject> windows(StreamStage<Item> in, WindowDefinition window) {
        return keyed
                ? in.groupingKey(Item::key).window(window).aggregate(operation()).map(w -> row(w.key(), w.result(), w.start(), w.end()))
                : in.window(window).aggregate(operation()).map(w -> row(0, w.result(), w.start(), w.end()));
    }

    private AggregateOperation1<Item, ?, Long> operation() {
        return switch (op) {
            case "count" -> counting();
            case "sum" -> summingLong(Item::value);
            case "max" -> maxBy(ComparatorEx.comparingLong(Item::value)).andThen(Item::value);
            case "average" -> averagingLong(Item::value).andThen(Double::longValue);
            default -> throw new IllegalArgumentException("no operation " + op);
        };
    }

    private static JsonObject row(long key, long value) {
        return Json.object().add("Key", key).add("Value", value);
    }

    private static JsonObject row(long key, long value, long start, long end) {
        return row(key, value).add("Start", start).add("End", end);
    }

    private static JsonObject joined(Item item, Item match) {
        JsonObject row = row(item.key, item.value);
        return match == null ? row : row.add("Match", match.value);
    }

    /** A stream that ends after its items, which Jet's source builder cannot make. */
    private static final class Replay extends AbstractProcessor {
        private final Traverser<Object> output;

        Replay(List<Item> items, EventTimePolicy<? super Item> policy) {
            EventTimeMapper<Item> times = new EventTimeMapper<>(policy);
            times.addPartitions(1 + items.stream().mapToInt(Item::partition).max().orElse(0));
            output = Traversers.traverseIterable(items).flatMap(item -> times.flatMapEvent(item, item.partition, item.time));
        }

        @Override
        public boolean complete() {
            return emitFromTraverser(output);
        }
    }
}
