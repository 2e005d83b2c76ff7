package peers;

import static com.hazelcast.jet.pipeline.JournalInitialPosition.START_FROM_OLDEST;

import com.hazelcast.client.config.ClientConfig;
import com.hazelcast.core.Hazelcast;
import com.hazelcast.core.HazelcastInstance;
import com.hazelcast.function.FunctionEx;
import com.hazelcast.function.PredicateEx;
import com.hazelcast.jet.Job;
import com.hazelcast.jet.config.JobConfig;
import com.hazelcast.jet.config.ProcessingGuarantee;
import com.hazelcast.jet.core.JobStatus;
import com.hazelcast.jet.pipeline.BatchSource;
import com.hazelcast.jet.pipeline.Pipeline;
import com.hazelcast.jet.pipeline.Sinks;
import com.hazelcast.jet.pipeline.Sources;
import com.hazelcast.jet.pipeline.StreamSource;
import com.hazelcast.map.EventJournalMapEvent;
import com.hazelcast.nio.serialization.genericrecord.GenericRecord;
import com.hazelcast.projection.Projections;
import com.hazelcast.query.Predicates;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;

/**
 * Has real Jet read from Ramjet, whose address is the first argument. The map and the cache "orders" and the list "orders"
 * have as many orders as the second says. It prints a source's name and an item on each line.
 */
public final class ServerJet {
    public static void main(String[] args) {
        Run.haltIfFails(() -> new ServerJet(ServerTranscript.ramjet(args[0])).run(Integer.parseInt(args[1])));
        Runtime.getRuntime().halt(0);
    }

    private final HazelcastInstance member = Hazelcast.newHazelcastInstance(JetPeer.memberConfig(2));
    private final ClientConfig ramjet;

    private ServerJet(ClientConfig ramjet) {
        this.ramjet = ramjet;
    }

    private void run(int count) throws Exception {
        read("map", Sources.remoteMap("orders", ramjet));
        read("where", Sources.remoteMap("orders", ramjet, Predicates.equal("item", "item1"), Projections.identity()));
        read("attribute", Sources.remoteMap("orders", ramjet, Predicates.lessThan("id", 100), Projections.singleAttribute("id")));
        read("attributes", Sources.remoteMap("orders", ramjet, Predicates.alwaysTrue(), Projections.multiAttribute("__key", "item")));
        read("list", Sources.remoteList("orders", ramjet));
        read("cache", Sources.remoteCache("orders", ramjet));

        PredicateEx<EventJournalMapEvent<Object, Object>> all = PredicateEx.alwaysTrue();
        refused("lambda", follow("lambda", Sources.remoteMapJournal("orders", ramjet, START_FROM_OLDEST, FunctionEx.identity(), all.and(e -> false))));
        Map<String, Job> jobs = Map.of(
                "map-journal", follow("map-journal", Sources.remoteMapJournal("orders", ramjet, START_FROM_OLDEST)),
                "cache-journal", follow("cache-journal", Sources.remoteCacheJournal("orders", ramjet, START_FROM_OLDEST)),
                "entries", follow("entries", Sources.remoteMapJournalEntries("orders", ramjet, START_FROM_OLDEST)),
                "events", follow("events", Sources.remoteMapJournal("orders", ramjet, START_FROM_OLDEST, FunctionEx.identity(), all)));
        // The jobs take a snapshot, miss some writes, and resume.
        for (var job : jobs.entrySet()) {
            ServerTranscript.await(() -> member.getList(job.getKey()).size() >= count);
            job.getValue().suspend();
            ServerTranscript.await(() -> job.getValue().getStatus() == JobStatus.SUSPENDED);
        }
        System.out.println("suspended");
        new BufferedReader(new InputStreamReader(System.in)).readLine();
        jobs.values().forEach(Job::resume);
        for (String name : jobs.keySet()) {
            ServerTranscript.await(() -> member.getList(name).size() >= 2 * count);
            print(name);
        }
    }

    private void read(String name, BatchSource<?> source) {
        Pipeline p = Pipeline.create().setPreserveOrder(true);
        p.readFrom(source).map(ServerJet::show).writeTo(Sinks.list(name));
        member.getJet().newJob(p).join();
        print(name);
    }

    private Job follow(String name, StreamSource<?> source) {
        Pipeline p = Pipeline.create().setPreserveOrder(true);
        p.readFrom(source).withoutTimestamps().map(ServerJet::show).writeTo(Sinks.list(name));
        return member.getJet().newJob(p, new JobConfig().setProcessingGuarantee(ProcessingGuarantee.EXACTLY_ONCE));
    }

    private static void refused(String name, Job job) {
        try {
            job.join();
        } catch (CompletionException e) {
            Throwable cause = e;
            while (cause.getCause() != null && !cause.getMessage().contains("Ramjet")) {
                cause = cause.getCause();
            }
            System.out.println(name + " " + cause.getMessage().lines().findFirst().orElseThrow());
        }
    }

    private void print(String name) {
        member.getList(name).forEach(item -> System.out.println(name + " " + item));
    }

    private static String show(Object item) {
        if (item instanceof Map.Entry<?, ?> entry) {
            return entry.getKey() + "=" + show(entry.getValue());
        } else if (item instanceof EventJournalMapEvent<?, ?> event) {
            return event.getKey() + "=" + show(event.getNewValue());
        } else if (item instanceof Object[] columns) {
            return List.of(columns).toString();
        }
        return item instanceof GenericRecord order ? order.getString("item") : item.toString();
    }
}
