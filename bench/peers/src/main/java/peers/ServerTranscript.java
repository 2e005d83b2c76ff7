package peers;

import com.hazelcast.client.HazelcastClient;
import com.hazelcast.client.config.ClientConfig;
import com.hazelcast.core.Hazelcast;
import com.hazelcast.core.HazelcastInstance;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.BooleanSupplier;

/** What a Java client is answered, one line for each question. A script writes one for a real member, and one for Ramjet. */
public final class ServerTranscript {
    public interface Script {
        void run(HazelcastInstance client, ServerTranscript out) throws Exception;
    }

    public interface Action {
        void run() throws Exception;
    }

    /** Writes the files "real" and "ramjet", and ends the process. The arguments are Ramjet's address and a directory. */
    public static void compare(String[] args, Script script) {
        Run.haltIfFails(() -> {
            write(script, ramjet(args[0]), Path.of(args[1], "ramjet"));
            int port = Hazelcast.newHazelcastInstance(JetPeer.memberConfig(1)).getCluster().getLocalMember().getAddress().getPort();
            write(script, JetMembers.client("127.0.0.1:" + port), Path.of(args[1], "real"));
        });
        Runtime.getRuntime().halt(0);
    }

    static ClientConfig ramjet(String address) {
        ClientConfig config = JetMembers.client(address).setClusterName("shop");
        config.getSecurityConfig().setUsernamePasswordIdentityConfig("app", "secret");
        return config;
    }

    private static void write(Script script, ClientConfig config, Path file) throws Exception {
        HazelcastInstance client = HazelcastClient.newHazelcastClient(config);
        try (PrintWriter out = new PrintWriter(file.toFile(), "UTF-8")) {
            script.run(client, new ServerTranscript(out));
        }
        client.shutdown();
    }

    private final PrintWriter out;

    private ServerTranscript(PrintWriter out) {
        this.out = out;
    }

    /** Notes an answer, or the class of the exception. */
    public void ask(String question, Callable<?> answer) {
        String text;
        try {
            text = show(answer.call());
        } catch (Exception e) {
            text = "throws " + e.getClass().getSimpleName();
        }
        out.println(question + "\t" + text);
    }

    public void act(String question, Action action) {
        ask(question, () -> {
            action.run();
            return null;
        });
    }

    /** Notes an answer whose order means nothing. */
    public void askAll(String question, Callable<? extends Iterable<?>> answer) {
        ask(question, () -> {
            List<String> items = new ArrayList<>();
            answer.call().forEach(item -> items.add(show(item)));
            Collections.sort(items);
            return items.toString();
        });
    }

    /** Notes the events of a listener once there are enough. Each starts with its key and a space, and a key's keep their order. */
    public void heard(String question, List<String> events, int count) {
        ask(question, () -> {
            await(() -> events.size() >= count);
            return new ArrayList<>(events).stream().sorted(Comparator.comparing(e -> e.split(" ")[0])).toList().toString();
        });
    }

    public static List<String> events() {
        return Collections.synchronizedList(new ArrayList<>());
    }

    static void await(BooleanSupplier done) throws InterruptedException {
        for (long deadline = System.currentTimeMillis() + 120_000; !done.getAsBoolean(); Thread.sleep(10)) {
            if (System.currentTimeMillis() > deadline) {
                throw new IllegalStateException("gave up waiting");
            }
        }
    }

    /** Shows the types of scalars and primitive arrays, as a projection must give the right ones. */
    static String show(Object value) {
        if (value instanceof Map.Entry<?, ?> entry) {
            return show(entry.getKey()) + "=" + show(entry.getValue());
        } else if (value instanceof Object[] items) {
            return (value instanceof String[] ? "strings" : "") + show(Arrays.asList(items));
        } else if (value instanceof Collection<?> items) {
            return items.stream().map(ServerTranscript::show).toList().toString();
        } else if (value == null || value instanceof String) {
            return "" + value;
        }
        return value.getClass().getSimpleName() + Arrays.deepToString(new Object[] {value});
    }
}
