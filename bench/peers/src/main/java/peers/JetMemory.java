package peers;

import com.hazelcast.core.Hazelcast;
import com.hazelcast.core.HazelcastInstance;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryType;
import java.util.Locale;

/** Prints how much live heap the map of orders adds to an empty Hazelcast member, and the checksum of its entries. */
public final class JetMemory {
    public static void main(String[] args) {
        Run run = Run.parse(args);
        Run.haltIfFails(() -> {
            HazelcastInstance member = Hazelcast.newHazelcastInstance(JetMembers.config(Run.CORES));
            // What a member sets up for its first job is no part of the map.
            load(member, 1, run.seed());
            member.getMap(JetPipelines.ORDERS).destroy();

            long empty = liveBytes();
            load(member, run.items(), run.seed());
            long full = liveBytes();
            member.getJet().newJob(JetPipelines.contents(Run.CORES)).join();
            System.out.printf(Locale.ROOT, "{\"map_bytes\":%d,\"results\":%d,\"checksum\":%d}%n",
                    full - empty, Run.RESULTS.get(), Run.CHECKSUM.get());
        });
        Runtime.getRuntime().halt(0);
    }

    private static void load(HazelcastInstance member, long entries, long seed) {
        member.getJet().newJob(JetPipelines.load(JetPipelines.ORDERS, entries, seed, Run.CORES)).join();
    }

    /** The second collection frees what the first left for cleaners. */
    private static long liveBytes() {
        System.gc();
        System.gc();
        return ManagementFactory.getMemoryPoolMXBeans().stream()
                .filter(pool -> pool.getType() == MemoryType.HEAP)
                .mapToLong(pool -> pool.getCollectionUsage().getUsed()).sum();
    }
}
