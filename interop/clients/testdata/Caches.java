import com.hazelcast.cache.HazelcastCachingProvider;
import com.hazelcast.cache.ICache;
import com.hazelcast.client.HazelcastClient;
import com.hazelcast.client.cache.HazelcastClientCachingProvider;
import com.hazelcast.client.impl.clientside.HazelcastClientProxy;
import com.hazelcast.core.HazelcastInstance;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.StreamSupport;
import javax.cache.Cache;
import javax.cache.CacheManager;
import javax.cache.configuration.FactoryBuilder;
import javax.cache.configuration.MutableCacheEntryListenerConfiguration;
import javax.cache.configuration.MutableConfiguration;
import javax.cache.event.CacheEntryCreatedListener;
import javax.cache.event.CacheEntryEvent;
import javax.cache.event.CacheEntryRemovedListener;
import javax.cache.event.CacheEntryUpdatedListener;
import javax.cache.expiry.CreatedExpiryPolicy;
import javax.cache.expiry.Duration;
import peers.ServerTranscript;

/** Uses JCache as an application would. It is apart from the other Java programs, which compile without that API. */
public final class Caches {
    private static final List<String> EVENTS = ServerTranscript.events();

    public static void main(String[] args) {
        ServerTranscript.compare(args, Caches::run);
    }

    private static CacheManager managerOf(HazelcastInstance client) {
        return new HazelcastClientCachingProvider().getCacheManager(null, null, HazelcastCachingProvider.propertiesByInstanceItself(client));
    }

    private static void run(HazelcastInstance client, ServerTranscript out) {
        CacheManager manager = managerOf(client);
        out.ask("missing", () -> manager.getCache("prices"));
        Cache<String, Integer> cache = manager.createCache("prices", new MutableConfiguration<String, Integer>().setTypes(String.class, Integer.class));
        CacheManager other = managerOf(HazelcastClient.newHazelcastClient(((HazelcastClientProxy) client).getClientConfig()));
        out.ask("wrong types", () -> other.getCache("prices", String.class, Long.class));
        out.ask("right types", () -> other.getCache("prices", String.class, Integer.class).getName());

        cache.put("a", 1);
        out.ask("put", () -> new Object[] {cache.get("a"), cache.get("b"), cache.getAndPut("a", 2), cache.getAndPut("b", 3), cache.containsKey("b")});
        out.ask("putIfAbsent", () -> List.of(cache.putIfAbsent("a", 9), cache.putIfAbsent("c", 4), cache.get("a")));
        out.ask("replace", () -> List.of(cache.replace("z", 1), cache.replace("a", 5), cache.replace("a", 4, 6), cache.replace("a", 5, 6)));
        out.ask("getAndReplace", () -> new Object[] {cache.getAndReplace("z", 1), cache.getAndReplace("a", 7), cache.get("z")});
        out.ask("remove", () -> new Object[] {cache.remove("a", 6), cache.remove("a", 7), cache.remove("b"), cache.remove("b"), cache.getAndRemove("c")});
        cache.putAll(Map.of("a", 1, "b", 2, "c", 3, "d", 4));
        cache.removeAll(Set.of("a", "z"));
        out.askAll("getAll", () -> cache.getAll(Set.of("a", "b", "c")).entrySet());
        out.askAll("iterate", () -> StreamSupport.stream(cache.spliterator(), false).map(e -> e.getKey() + "=" + e.getValue()).toList());
        out.ask("size", () -> cache.unwrap(ICache.class).size());
        cache.clear();

        // A synchronous listener has had the events when the write returns. For a write of several
        // keys a real member may return sooner, so there they are waited for.
        Map<String, Integer> awaited = Map.of("5 remove some", 2, "6 remove all", 3);
        var listening = new MutableCacheEntryListenerConfiguration<>(FactoryBuilder.factoryOf(new Listener()), null, true, true);
        cache.registerCacheEntryListener(listening);
        Map<String, ServerTranscript.Action> writes = new java.util.TreeMap<>(Map.of(
                "1 put", () -> List.of("a", "b", "c", "d", "e", "f").forEach(key -> cache.put(key, 1)),
                "2 replace", () -> cache.replace("a", 2),
                "3 nothing", () -> cache.remove("z"),
                "4 remove", () -> cache.remove("b"),
                "5 remove some", () -> cache.removeAll(Set.of("c", "d")),
                "6 remove all", cache::removeAll));
        writes.forEach((name, write) -> {
            EVENTS.clear();
            out.act(name, write);
            out.heard("events of " + name, EVENTS, awaited.getOrDefault(name, 0));
        });
        cache.deregisterCacheEntryListener(listening);

        out.act("an expiry policy", () -> manager.createCache("brief",
                new MutableConfiguration<>().setExpiryPolicyFactory(CreatedExpiryPolicy.factoryOf(Duration.ONE_HOUR))));
        cache.put("a", 1);
        manager.destroyCache("prices");
        out.ask("destroyed", () -> manager.getCache("prices"));
    }

    private static final class Listener implements Serializable,
            CacheEntryCreatedListener<String, Integer>, CacheEntryUpdatedListener<String, Integer>, CacheEntryRemovedListener<String, Integer> {
        @Override
        public void onCreated(Iterable<CacheEntryEvent<? extends String, ? extends Integer>> events) {
            events.forEach(e -> EVENTS.add(e.getKey() + " " + e.getEventType() + " " + e.getOldValue() + " " + e.getValue()));
        }

        @Override
        public void onUpdated(Iterable<CacheEntryEvent<? extends String, ? extends Integer>> events) {
            onCreated(events);
        }

        @Override
        public void onRemoved(Iterable<CacheEntryEvent<? extends String, ? extends Integer>> events) {
            onCreated(events);
        }
    }
}
