package peers;

import com.hazelcast.core.Hazelcast;
import com.hazelcast.internal.json.Json;
import com.hazelcast.internal.json.JsonArray;
import com.hazelcast.internal.json.JsonObject;
import com.hazelcast.internal.json.JsonValue;
import com.hazelcast.jet.JetService;
import com.hazelcast.jet.pipeline.Pipeline;
import com.hazelcast.jet.pipeline.SinkBuilder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletionException;

/**
 * Runs the differential test's scenarios on Hazelcast Jet. The arguments are the JSON file to read them from
 * and the one to write their answers to. There is one cooperative thread, so that Jet's order is deterministic.
 */
public final class JetScenarios {
    /** What the current job's sink has received. It is static because Jet serializes the sink's functions. */
    private static volatile JsonArray rows;

    public static void main(String[] args) throws IOException {
        JsonArray scenarios = Json.parse(Files.readString(Path.of(args[0]))).asArray();
        JetService jet = Hazelcast.newHazelcastInstance(JetPeer.memberConfig(1)).getJet();
        try {
            JsonArray answers = Json.array();
            for (JsonValue scenario : scenarios) {
                answers.add(answer(jet, Scenario.parse(scenario.asObject())));
            }
            Files.writeString(Path.of(args[1]), answers.toString());
        } finally {
            Hazelcast.shutdownAll();
        }
    }

    private static JsonObject answer(JetService jet, Scenario scenario) {
        rows = Json.array();
        Pipeline p = Pipeline.create();
        scenario.build(p).writeTo(SinkBuilder.sinkBuilder("rows", context -> rows)
                .<JsonObject>receiveFn(JsonArray::add).build());
        try {
            jet.newLightJob(p).join();
            return Json.object().add("Rows", rows);
        } catch (CompletionException e) {
            return Json.object().add("Failure", e.getCause().toString());
        }
    }
}
