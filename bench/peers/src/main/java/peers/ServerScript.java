package peers;

import static com.hazelcast.query.Predicates.and;
import static com.hazelcast.query.Predicates.between;
import static com.hazelcast.query.Predicates.equal;
import static com.hazelcast.query.Predicates.greaterThan;
import static com.hazelcast.query.Predicates.sql;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import com.hazelcast.collection.IList;
import com.hazelcast.collection.ItemEvent;
import com.hazelcast.collection.ItemListener;
import com.hazelcast.config.IndexType;
import com.hazelcast.core.EntryAdapter;
import com.hazelcast.core.EntryEvent;
import com.hazelcast.core.HazelcastInstance;
import com.hazelcast.map.IMap;
import com.hazelcast.projection.Projections;
import com.hazelcast.query.Predicate;
import com.hazelcast.replicatedmap.ReplicatedMap;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.LongFunction;

/** Uses maps, lists and replicated maps as an application would. See {@link ServerTranscript#compare} for the arguments. */
public final class ServerScript {
    public static void main(String[] args) {
        ServerTranscript.compare(args, (client, out) -> {
            ServerScript script = new ServerScript(client, out);
            script.entries();
            script.queries("compact", ServerValues::compact);
            script.queries("json", ServerValues::json);
            script.queries("portable", ServerValues::portable);
            script.projections();
            script.listeners();
            script.list();
            script.replicatedMap();
            script.objects();
        });
    }

    private final HazelcastInstance client;
    private final ServerTranscript out;

    private ServerScript(HazelcastInstance client, ServerTranscript out) {
        this.client = client;
        this.out = out;
    }

    private void entries() throws Exception {
        IMap<String, Integer> map = client.getMap("entries");
        out.ask("empty", () -> List.of(map.isEmpty(), map.size(), map.containsKey("a"), map.containsValue(1)));
        out.ask("put", () -> new Object[] {map.put("a", 1), map.put("a", 2), map.get("a"), map.get("b")});
        out.ask("putIfAbsent", () -> new Object[] {map.putIfAbsent("a", 3), map.putIfAbsent("b", 3), map.get("a"), map.get("b")});
        out.ask("replace", () -> new Object[] {map.replace("a", 4), map.replace("c", 4), map.get("a"), map.get("c")});
        out.ask("replaceIfSame", () -> List.of(map.replace("a", 3, 5), map.replace("a", 4, 5), map.replace("c", 4, 5), map.get("a")));
        out.ask("removeIfSame", () -> List.of(map.remove("a", 4), map.remove("a", 5), map.remove("a", 5)));
        out.ask("remove", () -> new Object[] {map.remove("b"), map.remove("b")});
        map.putAll(Map.of("a", 1, "b", 2, "c", 3, "d", 4));
        map.set("e", 5);
        map.delete("a");
        out.ask("delete", () -> List.of(map.deleteAsync("b").toCompletableFuture().get(), map.deleteAsync("b").toCompletableFuture().get()));
        out.ask("evict", () -> List.of(map.evict("c"), map.evict("c")));
        out.ask("filled", () -> List.of(map.isEmpty(), map.size(), map.containsKey("d"), map.containsValue(5), map.containsValue(5L)));
        out.askAll("getAll", () -> map.getAll(Set.of("a", "d", "e")).entrySet());
        out.askAll("keySet", map::keySet);
        out.askAll("values", map::values);
        out.askAll("entrySet", map::entrySet);
        map.put("brief", 1, 1000, MILLISECONDS);
        map.set("spared", 1, 60_000, MILLISECONDS);
        out.ask("setTtl", () -> List.of(map.setTtl("d", 1000, MILLISECONDS), map.setTtl("spared", 0, MILLISECONDS), map.setTtl("z", 1, MILLISECONDS)));
        ServerTranscript.await(() -> !map.containsKey("brief") && !map.containsKey("d"));
        out.askAll("after expiry", map::keySet);
        map.clear();
        for (int i = 0; i < 3000; i++) {
            map.setAsync("k" + i % 1000, i);
        }
        ServerTranscript.await(() -> map.values(greaterThan("this", 1999)).size() == 1000);
        out.askAll("iterator", () -> (Iterable<Map.Entry<String, Integer>>) () -> map.iterator(1));
    }

    private void queries(String format, LongFunction<Object> value) {
        IMap<Long, Object> map = client.getMap("orders-" + format);
        for (long id = 0; id < 10; id++) {
            map.set(id, value.apply(id));
        }
        List<Predicate<Long, Object>> predicates = List.of(
                equal("item", "item1"), and(between("id", 2, 7), equal("to.city", "Oslo")), sql("id > 6 OR item LIKE '%0'"), greaterThan("__key", 8));
        for (String when : List.of(" ", " indexed ")) {
            for (var p : predicates) {
                out.askAll(format + when + "keys where " + p, () -> map.keySet(p));
                out.askAll(format + when + "values where " + p, () -> map.values(p));
                out.askAll(format + when + "entries where " + p, () -> map.entrySet(p));
                out.askAll(format + when + "projected where " + p, () -> map.project(Projections.multiAttribute("__key", "id", "to.city"), p));
            }
            map.addIndex(IndexType.SORTED, "id");
            map.addIndex(IndexType.HASH, "item", "to.city");
        }
        out.askAll(format + " identity", () -> map.project(Projections.identity()));
        if (!format.equals("json")) { // for which a real member gives an internal class
            out.askAll(format + " this", () -> map.project(Projections.multiAttribute("item", "this")));
        }
        map.removeAll(greaterThan("id", 7));
        out.askAll(format + " after removeAll", map::keySet);
    }

    private void projections() {
        IMap<Long, Object> map = client.getMap("orders-compact");
        for (String attribute : ServerValues.COMPACT_ONLY) {
            out.askAll("attribute " + attribute, () -> map.project(Projections.singleAttribute(attribute)));
        }
        out.askAll("all attributes", () -> map.project(Projections.multiAttribute(ServerValues.COMPACT_ONLY)));
        out.askAll("a lambda", () -> map.values((Predicate<Long, Object>) entry -> entry.getKey() == 1).stream().map(v -> 1).toList());
        out.ask("an entry processor", () -> map.executeOnKey(1L, Map.Entry::getKey));
        out.act("a queue", () -> client.getQueue("queue").destroy());
    }

    private static EntryAdapter<String, Integer> recording(List<String> events) {
        return new EntryAdapter<>() {
            @Override
            public void onEntryEvent(EntryEvent<String, Integer> e) {
                events.add(e.getKey() + " " + e.getEventType() + " " + e.getOldValue() + " " + e.getValue());
            }
        };
    }

    private void listeners() throws Exception {
        IMap<String, Integer> map = client.getMap("heard");
        map.put("a", 0);
        map.get("a"); // a real member tells listeners of a write after it has answered, but before the partition's next call
        List<String> all = ServerTranscript.events(), twin = ServerTranscript.events(), bare = ServerTranscript.events(),
                ofKey = ServerTranscript.events(), large = ServerTranscript.events(), both = ServerTranscript.events();
        UUID first = map.addEntryListener(recording(all), true);
        map.addEntryListener(recording(twin), true);
        map.addEntryListener(recording(bare), false);
        map.addEntryListener(recording(ofKey), "b", true);
        map.addEntryListener(recording(large), greaterThan("this", 5), true);
        map.addEntryListener(recording(both), greaterThan("this", 5), "a", true);
        map.put("a", 7);
        map.put("b", 2);
        map.put("b", 9);
        map.remove("a");
        map.evict("b");
        map.put("c", 3, 1000, MILLISECONDS);
        ServerTranscript.await(() -> !map.containsKey("c"));
        out.heard("all events", all, 7);
        out.heard("without values", bare, 7);
        out.heard("of a key", ofKey, 3);
        out.heard("with a predicate", large, 4);
        out.heard("with both", both, 2);
        out.ask("removeEntryListener", () -> List.of(map.removeEntryListener(first), map.removeEntryListener(first)));
        map.put("d", 1);
        out.heard("the twin", twin, 8);
        out.heard("after removal", all, 0);
        twin.clear();
        map.setTtl("d", 60_000, MILLISECONDS);
        map.clear();
        map.put("d", 2);
        ServerTranscript.await(() -> twin.contains("d ADDED null 2"));
        out.heard("setTtl and clear", twin, 0);
    }

    private void list() {
        IList<String> list = client.getList("list@elsewhere");
        List<String> events = ServerTranscript.events();
        UUID registration = list.addItemListener(new ItemListener<>() {
            @Override
            public void itemAdded(ItemEvent<String> e) {
                events.add(e.getItem() + " added");
            }

            @Override
            public void itemRemoved(ItemEvent<String> e) {
                events.add(e.getItem() + " removed");
            }
        }, true);
        out.ask("add", () -> List.of(list.isEmpty(), list.add("a"), list.addAll(List.of("b", "a", "c")), list.addAll(List.of()), list.addAll(1, List.of("d", "e"))));
        list.add(0, "f");
        out.ask("find", () -> List.of(list.size(), list.get(2), list.indexOf("a"), list.lastIndexOf("a"), list.indexOf("z"), list.lastIndexOf("z")));
        out.ask("contains", () -> List.of(list.contains("e"), list.contains("z"), list.containsAll(List.of("a", "c")), list.containsAll(List.of("a", "z"))));
        out.ask("ranges", () -> List.of(list.subList(1, 3), list.subList(7, 7), list.listIterator(5).next(), list.iterator().next()));
        out.ask("change", () -> List.of(list.set(0, "g"), list.remove(2), list.remove("a"), list.remove("z"), new ArrayList<>(list)));
        out.ask("sift", () -> List.of(list.removeAll(List.of("e", "z")), list.removeAll(List.of("z")), list.retainAll(List.of("a", "g")), new ArrayList<>(list)));
        out.ask("get past the end", () -> list.get(2));
        out.ask("set past the end", () -> list.set(2, "x"));
        out.ask("remove past the end", () -> list.remove(2));
        out.act("add past the end", () -> list.add(3, "x"));
        out.ask("subList past the end", () -> list.subList(1, 3));
        list.clear();
        out.heard("item events", events, 16);
        out.ask("cleared", () -> List.of(list.size(), list.removeItemListener(registration)));
    }

    private void replicatedMap() {
        ReplicatedMap<String, Integer> map = client.getReplicatedMap("replicated");
        out.ask("replicated remove of nothing", () -> map.remove("b"));
        map.get("b"); // as in listeners()
        List<String> all = ServerTranscript.events(), ofKey = ServerTranscript.events(), large = ServerTranscript.events(), both = ServerTranscript.events();
        UUID registration = map.addEntryListener(recording(all));
        map.addEntryListener(recording(ofKey), "b");
        map.addEntryListener(recording(large), greaterThan("this", 2));
        map.addEntryListener(recording(both), greaterThan("this", 1), "a");
        out.ask("replicated put", () -> new Object[] {map.isEmpty(), map.put("a", 1), map.put("a", 2), map.get("a"), map.get("b")});
        map.putAll(Map.of("b", 1, "c", 3));
        out.ask("replicated remove", () -> new Object[] {map.remove("b"), map.size(), map.containsKey("a"), map.containsValue(3)});
        out.askAll("replicated keySet", map::keySet);
        out.askAll("replicated values", map::values);
        out.askAll("replicated entrySet", map::entrySet);
        out.heard("replicated events", all, 5);
        out.heard("replicated events of a key", ofKey, 2);
        out.heard("replicated events with a predicate", large, 1);
        out.heard("replicated events with both", both, 1);
        map.clear();
        out.ask("replicated clear", () -> List.of(map.size(), map.removeEntryListener(registration)));
    }

    private void objects() {
        client.getMap("entries").destroy();
        out.askAll("objects", () -> client.getDistributedObjects().stream().map(o -> o.getServiceName() + " " + o.getName())
                .filter(name -> !name.contains("__")).toList());
        out.ask("destroyed", () -> client.getMap("entries").size());
    }
}
