package peers;

import com.hazelcast.client.config.ClientConfig;
import com.hazelcast.config.Config;
import com.hazelcast.core.Hazelcast;
import com.hazelcast.core.HazelcastInstance;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;

/** The workloads' Hazelcast members. They listen on free loopback ports, and look only for a member that they are told of. */
public final class JetMembers {
    private static final String READY = "ready ";

    /** Held so that the members' standard input stays open. */
    private static final List<Process> SPAWNED = new ArrayList<>();

    /**
     * Runs a member of the cluster "dev" until standard input closes. It prints "ready" and its address when it can be used.
     * The arguments are "join THREADS ADDRESS" for one more member of a cluster, or "orders ITEMS SEED" for the member
     * that remote-map reads.
     */
    public static void main(String[] args) {
        Run.haltAtEndOfInput();
        Run.haltIfFails(() -> {
            HazelcastInstance member = switch (args[0]) {
                case "join" -> Hazelcast.newHazelcastInstance(clustered(config(Integer.parseInt(args[1])), args[2]));
                case "orders" -> withOrders(Long.parseLong(args[1]), Long.parseLong(args[2]));
                default -> throw new IllegalArgumentException("no kind of member " + args[0]);
            };
            System.out.println(READY + address(member));
        });
    }

    private static HazelcastInstance withOrders(long items, long seed) {
        HazelcastInstance member = Hazelcast.newHazelcastInstance(config(Run.CORES));
        member.getJet().newJob(JetPipelines.load(JetPipelines.ORDERS, items, seed, Run.CORES)).join();
        return member;
    }

    static Config config(int threads) {
        Config config = JetPeer.memberConfig(threads);
        config.getSerializationConfig().getCompactSerializationConfig().addSerializer(new GridOrder.Serializer());
        return config;
    }

    /** Returns the first member of a new cluster. The others are processes that end with this one. */
    static HazelcastInstance startCluster(int size, int threads) throws IOException {
        HazelcastInstance first = Hazelcast.newHazelcastInstance(clustered(config(threads)));
        for (int i = 1; i < size; i++) {
            spawn("join", "" + threads, address(first));
        }
        int joined = first.getCluster().getMembers().size();
        if (joined != size) {
            throw new IOException("the cluster has " + joined + " of " + size + " members");
        }
        return first;
    }

    static ClientConfig client(String address) {
        ClientConfig config = new ClientConfig().setProperty("hazelcast.logging.type", "none");
        config.getNetworkConfig().addAddress(address).getAutoDetectionConfig().setEnabled(false);
        config.getSerializationConfig().getCompactSerializationConfig().addSerializer(new GridOrder.Serializer());
        return config;
    }

    private static Config clustered(Config config, String... others) {
        config.getNetworkConfig().getJoin().getTcpIpConfig().setEnabled(true).setMembers(List.of(others));
        return config;
    }

    private static String address(HazelcastInstance member) {
        return "127.0.0.1:" + member.getCluster().getLocalMember().getAddress().getPort();
    }

    private static void spawn(String... args) throws IOException {
        List<String> command = new ArrayList<>(List.of(ProcessHandle.current().info().command().orElseThrow()));
        command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), JetMembers.class.getName()));
        command.addAll(List.of(args));
        Process member = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
        SPAWNED.add(member);
        if (new BufferedReader(new InputStreamReader(member.getInputStream())).lines().noneMatch(line -> line.startsWith(READY))) {
            throw new IOException("a member did not start");
        }
    }
}
