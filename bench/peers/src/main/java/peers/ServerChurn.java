package peers;

import com.hazelcast.client.HazelcastClient;
import com.hazelcast.map.IMap;
import com.hazelcast.map.listener.EntryUpdatedListener;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.stream.IntStream;

/**
 * Counts up in a map, and listens to that, until standard input closes. The argument is Ramjet's address.
 * It prints "ready", and at the end "right" unless a put has failed, or an event was missing, repeated or out of order.
 */
public final class ServerChurn {
    private static final int KEYS = 50;

    public static void main(String[] args) {
        Run.haltIfFails(() -> run(HazelcastClient.newHazelcastClient(ServerTranscript.ramjet(args[0])).getMap("counts")));
        Runtime.getRuntime().halt(0);
    }

    private static void run(IMap<Integer, Integer> map) throws Exception {
        IntStream.range(0, KEYS).forEach(key -> map.set(key, 0));
        Queue<String> faults = new ConcurrentLinkedQueue<>();
        AtomicIntegerArray heard = new AtomicIntegerArray(KEYS);
        map.addEntryListener((EntryUpdatedListener<Integer, Integer>) e -> {
            if (heard.getAndSet(e.getKey(), e.getValue()) != e.getValue() - 1) {
                faults.add("out of turn: " + e);
            }
        }, true);
        CompletableFuture<Void> stop = CompletableFuture.runAsync(() -> new java.util.Scanner(System.in).hasNextLine());
        System.out.println("ready");
        int round = 0;
        for (; !stop.isDone(); round++) {
            for (int key = 0; key < KEYS; key++) {
                if (map.put(key, round + 1) != round) {
                    faults.add("wrong old value in round " + round);
                }
            }
        }
        int last = round;
        ServerTranscript.await(() -> IntStream.range(0, KEYS).allMatch(key -> heard.get(key) == last));
        boolean right = faults.isEmpty() && last > 0 && IntStream.range(0, KEYS).allMatch(key -> heard.get(key) == last);
        System.out.println(right ? "right" : "after " + last + " rounds: " + heard + " " + faults.peek());
    }
}
