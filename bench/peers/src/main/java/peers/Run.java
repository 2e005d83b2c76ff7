package peers;

import java.io.IOException;
import java.io.OutputStream;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicLong;

/** One workload at one size: the command line of both peers, and the line that they print. */
record Run(String workload, long items, long keys, long seed, int repeats, String dir) implements Serializable {
    static final int CORES = Runtime.getRuntime().availableProcessors();
    static final int FILL = 1000;
    static final long LAG = 100;
    static final long OTHER_STREAM = 1L << 40;

    /** What the sinks of the current job have seen. */
    static final AtomicLong RESULTS = new AtomicLong(), CHECKSUM = new AtomicLong();

    interface Job {
        /** Runs the workload once and returns the nanoseconds that it took. */
        long run() throws Exception;
    }

    interface Step {
        void run() throws Exception;
    }

    /** With -Dtethered=true, the process also ends when its standard input does. */
    static Run parse(String[] args) {
        if (Boolean.getBoolean("tethered")) {
            haltAtEndOfInput();
        }
        return new Run(args[0], Long.parseLong(args[1]), Long.parseLong(args[2]), Long.parseLong(args[3]),
                Integer.parseInt(args[4]), args[5]);
    }

    /** Halts the JVM when done: an engine's threads would keep it alive, and an orderly shutdown would count as start-up time. */
    void reportAndExit(Job job) {
        haltIfFails(() -> report(job));
        Runtime.getRuntime().halt(0);
    }

    /** Has this process end with a parent that holds its standard input open, however the parent ends. */
    static void haltAtEndOfInput() {
        new Thread(() -> {
            haltIfFails(() -> System.in.transferTo(OutputStream.nullOutputStream()));
            Runtime.getRuntime().halt(0);
        }).start();
    }

    /** Without the halt, an engine's threads would keep a failed program alive. */
    static void haltIfFails(Step step) {
        try {
            step.run();
        } catch (Throwable e) {
            e.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
    }

    /** Prints the fastest repeat, so the first ones serve as warm-up. */
    private void report(Job job) throws Exception {
        long fastest = Long.MAX_VALUE, itsCpu = 0;
        for (int i = 0; i < repeats; i++) {
            long results = RESULTS.getAndSet(0), checksum = CHECKSUM.getAndSet(0);
            System.gc();
            long cpuBefore = cpuNanos(), nanos = job.run();
            if (nanos < fastest) {
                fastest = nanos;
                itsCpu = cpuNanos() - cpuBefore;
            }
            if (i > 0 && (results != RESULTS.get() || checksum != CHECKSUM.get())) {
                throw new IllegalStateException("two repeats gave different results");
            }
        }
        System.out.printf(Locale.ROOT, "{\"nanos\":%d,\"cpu_nanos\":%d,\"results\":%d,\"checksum\":%d,\"peak_kib\":%d}%n",
                fastest, itsCpu, RESULTS.get(), CHECKSUM.get(), peakKiB());
    }

    /** The CPU time that this process has used, or 0 where the system does not tell. */
    private static long cpuNanos() {
        return ProcessHandle.current().info().totalCpuDuration().orElse(Duration.ZERO).toNanos();
    }

    /** This process's peak resident memory, or 0 where there is no /proc to tell it. */
    private static long peakKiB() throws IOException {
        Path status = Path.of("/proc/self/status");
        if (Files.isReadable(status)) {
            for (String line : Files.readAllLines(status)) {
                if (line.startsWith("VmHWM:")) {
                    return Long.parseLong(line.split("\\s+")[1]);
                }
            }
        }
        return 0;
    }

    static long[] rates() {
        long[] rates = new long[1024];
        Arrays.setAll(rates, i -> Bid.mix(i) & 255);
        return rates;
    }
}
