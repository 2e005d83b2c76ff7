package peers;

import com.hazelcast.client.HazelcastClient;
import com.hazelcast.config.Config;
import com.hazelcast.config.EvictionPolicy;
import com.hazelcast.config.IndexType;
import com.hazelcast.config.MaxSizePolicy;
import com.hazelcast.core.Hazelcast;
import com.hazelcast.core.HazelcastInstance;
import com.hazelcast.map.EntryProcessor;
import com.hazelcast.map.IMap;
import com.hazelcast.query.Predicates;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** Times Hazelcast's calls as bench/gridcalls.go does Ramjet's. A call fails if it reads what it should not. */
public final class GridCalls {
    private static final int HELD = 100_000, BULK = 1000, WANTED_PRICE = 7;
    private static final long SEED = 7, SLICE_NANOS = 100_000_000;
    private static final ExecutorService THREADS = Executors.newCachedThreadPool();

    private static final List<GridOrder> ORDERS = IntStream.range(0, HELD)
            .mapToObj(i -> new GridOrder(i, Bid.generate(SEED, 1, i).price, GridOrder.customerOf(i))).toList();
    private static final Long[] KEYS = IntStream.range(0, HELD).mapToObj(Bid::mix).toArray(Long[]::new);
    private static final List<Map<Long, GridOrder>> BULKS = IntStream.range(0, HELD / BULK).mapToObj(GridCalls::bulk).toList();

    private final HazelcastInstance grid;
    private final Map<String, IMap<Long, GridOrder>> filled = new HashMap<>();

    private GridCalls(HazelcastInstance grid) {
        this.grid = grid;
    }

    /**
     * The arguments are "embedded", "cluster" or members' addresses with commas between them; the number of slices of time
     * for each row; and the rows, each as "CALL,THREADS". For each grid, it prints the nanoseconds a call of each row.
     */
    public static void main(String[] args) {
        Run.haltAtEndOfInput();
        Run.haltIfFails(() -> {
            List<GridCalls> grids = new ArrayList<>();
            for (String where : args[0].split(",")) {
                grids.add(new GridCalls(switch (where) {
                    case "embedded" -> Hazelcast.newHazelcastInstance(config());
                    case "cluster" -> JetMembers.startCluster(3, Run.CORES);
                    default -> HazelcastClient.newHazelcastClient(JetMembers.client(where));
                }));
            }
            List<List<Row>> rows = Arrays.stream(args, 2, args.length).map(row -> row.split(","))
                    .map(parts -> grids.stream().map(grid -> new Row(grid.call(parts[0]), Integer.parseInt(parts[1]))).toList()).toList();
            // The rows take turns, so that each has slices in a JVM that is warm.
            for (int slice = 0; slice < Integer.parseInt(args[1]); slice++) {
                for (Row row : rows.stream().flatMap(List::stream).toList()) {
                    row.timeSlice();
                }
            }
            System.out.println("{\"nanos\":" + rows.stream().map(row -> row.stream().map(each -> each.fastest).toList()).toList() + "}");
        });
        Runtime.getRuntime().halt(0);
    }

    private static Config config() {
        Config config = JetMembers.config(Run.CORES);
        config.getMapConfig("Set with a TTL").setTimeToLiveSeconds(3600);
        config.getMapConfig("Set with a journal").getEventJournalConfig().setEnabled(true).setCapacity(HELD);
        config.getMapConfig("Set at a size limit").getEvictionConfig()
                .setEvictionPolicy(EvictionPolicy.LRU).setMaxSizePolicy(MaxSizePolicy.PER_NODE).setSize(HELD);
        return config;
    }

    private static final class Row {
        private final IntConsumer call;
        private final int threads;
        private int next;
        double fastest = Double.MAX_VALUE;

        Row(IntConsumer call, int threads) {
            this.call = call;
            this.threads = threads;
        }

        void timeSlice() throws Exception {
            int from = next, total = 0;
            long begin = System.nanoTime();
            List<Callable<Integer>> callers = IntStream.range(0, threads)
                    .<Callable<Integer>>mapToObj(t -> () -> repeat(call, from + t, threads, begin + SLICE_NANOS)).toList();
            for (var caller : THREADS.invokeAll(callers)) {
                total += caller.get();
                next = Math.max(next, from + caller.get() * threads);
            }
            fastest = Math.min(fastest, (double) (System.nanoTime() - begin) / total);
        }
    }

    /** Reads the clock ever more seldom, so that it does not weigh on a quick call. */
    private static int repeat(IntConsumer call, int first, int step, long deadline) {
        int made = 0;
        do {
            for (int end = made + 1 + made / 16; made < end; made++) {
                call.accept(first + made * step);
            }
        } while (System.nanoTime() < deadline);
        return made;
    }

    private IntConsumer call(String name) {
        boolean shares = List.of("Get", "Set", "GetAll", "SetAll", "Query").contains(name);
        return name.startsWith("List.") ? onList(name) : name.equals("ReplicatedMap.Get") ? replicatedGet()
                : onMap(name, filled.computeIfAbsent(shares ? "shared" : name, this::fill));
    }

    private IMap<Long, GridOrder> fill(String name) {
        IMap<Long, GridOrder> map = grid.getMap(name);
        BULKS.forEach(map::setAll);
        return map;
    }

    private static IntConsumer onMap(String name, IMap<Long, GridOrder> map) {
        long matches = ORDERS.stream().filter(order -> order.price() == WANTED_PRICE).count();
        if (name.equals("Query with an index")) {
            map.addIndex(IndexType.HASH, "price");
        }
        return switch (name) {
            case "Get" -> n -> expect(map.get(KEYS[row(n)]).id(), row(n));
            case "Set", "Set with a TTL", "Set with a journal" -> n -> map.set(KEYS[row(n)], ORDERS.get(row(n)));
            case "Set at a size limit" -> n -> map.set(Bid.mix(HELD + n), ORDERS.get(row(n)));
            case "Update" -> n -> expect(map.executeOnKey(KEYS[row(n)], new Raise()), row(n));
            case "SetAll" -> n -> map.setAll(BULKS.get(n % BULKS.size()));
            case "GetAll" -> n -> expect(sumOfIds(map.getAll(BULKS.get(n % BULKS.size()).keySet()).values()),
                    (long) n % BULKS.size() * BULK * BULK + BULK * (BULK - 1) / 2);
            case "Query", "Query with an index" -> n -> expect(map.entrySet(Predicates.equal("price", (long) WANTED_PRICE)).stream()
                    .filter(entry -> entry.getValue().price() == WANTED_PRICE).count(), matches);
            default -> throw new IllegalArgumentException("no call " + name);
        };
    }

    private IntConsumer onList(String name) {
        List<GridOrder> list = grid.getList(name);
        list.addAll(ORDERS);
        return name.equals("List.Append") ? n -> list.add(ORDERS.get(row(n))) : n -> expect(sumOfIds(list), (long) HELD * (HELD - 1) / 2);
    }

    private IntConsumer replicatedGet() {
        Map<Long, GridOrder> map = grid.getReplicatedMap("replicated");
        BULKS.forEach(map::putAll);
        return n -> expect(map.get(KEYS[row(n)]).id(), row(n));
    }

    private record Raise() implements EntryProcessor<Long, GridOrder, Long> {
        @Override
        public Long process(Map.Entry<Long, GridOrder> entry) {
            GridOrder old = entry.getValue();
            entry.setValue(new GridOrder(old.id(), old.price() + 1, old.customer()));
            return old.id();
        }
    }

    private static int row(int n) {
        return n % HELD * 7919 % HELD;
    }

    private static Map<Long, GridOrder> bulk(int n) {
        Map<Long, GridOrder> entries = new HashMap<>();
        IntStream.range(n * BULK, (n + 1) * BULK).forEach(i -> entries.put(KEYS[i], ORDERS.get(i)));
        return entries;
    }

    private static long sumOfIds(Iterable<GridOrder> orders) {
        long sum = 0;
        for (GridOrder order : orders) {
            sum += order.id();
        }
        return sum;
    }

    private static void expect(long got, long want) {
        if (got != want) {
            throw new IllegalStateException("got " + got + ", want " + want);
        }
    }
}
