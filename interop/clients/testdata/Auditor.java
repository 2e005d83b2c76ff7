import com.hazelcast.client.HazelcastClient;
import com.hazelcast.client.config.ClientConfig;
import com.hazelcast.config.security.TokenEncoding;
import com.hazelcast.config.security.TokenIdentityConfig;
import com.hazelcast.core.HazelcastInstance;
import com.hazelcast.map.IMap;

/** Logs in with a token that only reads, and prints what a write and then a read give. The argument is an address. */
public class Auditor {
    public static void main(String[] args) {
        ClientConfig config = new ClientConfig().setProperty("hazelcast.logging.type", "none").setClusterName("shop");
        config.getNetworkConfig().addAddress(args[0]).getAutoDetectionConfig().setEnabled(false);
        config.getSecurityConfig().setTokenIdentityConfig(new TokenIdentityConfig(TokenEncoding.NONE, "auditor-token"));
        HazelcastInstance client = HazelcastClient.newHazelcastClient(config);
        IMap<Long, String> notes = client.getMap("orders-notes");
        try {
            notes.set(1L, "changed");
        } catch (RuntimeException denial) {
            System.out.println(denial);
        }
        System.out.println(notes.get(1L));
        client.shutdown();
    }
}
