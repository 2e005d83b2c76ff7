package peers;

import com.hazelcast.core.Hazelcast;
import com.hazelcast.jet.config.JobConfig;
import com.hazelcast.jet.pipeline.Pipeline;
import java.time.Instant;
import java.util.Locale;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** Runs hot-items in real time, and prints how long after its end each window reached the sink. The first third is warm-up. */
public final class JetLatency {
    private static final long SLIDE = 20;
    private static final Queue<Long> DELAY_NANOS = new ConcurrentLinkedQueue<>();

    public static void main(String[] args) {
        Run run = Run.parse(args);
        Run.haltIfFails(() -> {
            int threads = Integer.getInteger("threads", Run.CORES);
            var jet = Hazelcast.newHazelcastInstance(JetMembers.config(threads)).getJet();
            long start = (System.currentTimeMillis() + 2000) / SLIDE * SLIDE, length = run.items() / 1000;
            Pipeline p = Pipeline.create();
            var bids = p.readFrom(JetEnds.stream(run.items(), run.keys(), run.seed(), threads, start)).withNativeTimestamps(0);
            JetPipelines.hotItems(bids, SLIDE).writeTo(JetEnds.checksum(1, top -> {
                Instant now = Instant.now();
                long end = top.end() - start;
                if (end > length / 3 && end < length) {
                    DELAY_NANOS.add(now.getEpochSecond() * 1_000_000_000 + now.getNano() - top.end() * 1_000_000);
                }
                return top.result().stream().mapToLong(w -> Bid.digest(w.key(), w.result(), end)).sum();
            }));
            jet.newJob(p, run.workload().endsWith("exactly-once") ? JetPeer.exactlyOnce() : new JobConfig()).join();
            System.out.printf(Locale.ROOT, "{\"results\":%d,\"checksum\":%d,\"delays\":%s}%n", Run.RESULTS.get(), Run.CHECKSUM.get(), DELAY_NANOS);
        });
        Runtime.getRuntime().halt(0);
    }
}
