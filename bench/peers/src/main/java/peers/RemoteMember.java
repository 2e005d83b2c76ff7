package peers;

import com.hazelcast.config.CacheSimpleConfig;
import com.hazelcast.config.Config;
import com.hazelcast.config.EventJournalConfig;
import com.hazelcast.core.Hazelcast;
import com.hazelcast.core.HazelcastInstance;
import com.hazelcast.core.HazelcastJsonValue;
import com.hazelcast.core.ICacheManager;
import com.hazelcast.nio.serialization.ClassDefinitionBuilder;
import com.hazelcast.nio.serialization.genericrecord.GenericRecord;
import com.hazelcast.nio.serialization.genericrecord.GenericRecordBuilder;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * One of the two members that the remote sources and sinks are tested against. Arguments: its port, and the first member's.
 * It answers each line of standard input with one line, and ends when that closes. A command is a verb, a space
 * (map, cache or list), a name, a format, and customers or keys; a customer is its fields, joined by commas.
 */
public final class RemoteMember {
    public static void main(String[] args) throws Exception {
        RemoteMember member = new RemoteMember(Hazelcast.newHazelcastInstance(config(args[0], args[1])));
        var commands = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = commands.readLine()) != null; ) {
            try {
                System.out.println("ok " + member.run(line.split(" ")));
            } catch (Exception e) {
                e.printStackTrace();
                System.out.println("failed");
            }
        }
        Runtime.getRuntime().halt(0);
    }

    private static Config config(String port, String firstPort) {
        Config config = new Config().setClusterName("crm")
                .setProperty("hazelcast.phone.home.enabled", "false")
                .setProperty("hazelcast.socket.bind.any", "false")
                .setProperty("hazelcast.wait.seconds.before.join", "0")
                .setProperty("hazelcast.heartbeat.interval.seconds", "1")
                .setProperty("hazelcast.logging.type", "none");
        var network = config.getNetworkConfig().setPort(Integer.parseInt(port)).setPortAutoIncrement(false).setReuseAddress(true);
        network.getInterfaces().setEnabled(true).addInterface("127.0.0.1");
        network.getJoin().getMulticastConfig().setEnabled(false);
        network.getJoin().getAutoDetectionConfig().setEnabled(false);
        // Unless the first is required, a member that gets no quick answer from it starts a cluster of its own.
        network.getJoin().getTcpIpConfig().setEnabled(true).setRequiredMember("127.0.0.1:" + firstPort);
        // The capacity is shared by the 271 partitions.
        Map.of("plain-*", 0, "customers", 271 * 1000, "journalled-*", 271 * 1000, "forgetful-*", 271 * 2).forEach((pattern, capacity) -> {
            var journal = new EventJournalConfig().setEnabled(capacity > 0).setCapacity(Math.max(capacity, 1));
            config.getMapConfig(pattern).setEventJournalConfig(journal);
            config.addCacheConfig(new CacheSimpleConfig().setName(pattern).setEventJournalConfig(journal));
            config.getCacheConfig(pattern).getEvictionConfig().setSize(1_000_000);
        });
        return config;
    }

    private final HazelcastInstance hz;

    private RemoteMember(HazelcastInstance hz) {
        this.hz = hz;
    }

    private String run(String[] words) throws Exception {
        if (words[0].equals("settle")) {
            while (hz.getCluster().getMembers().size() != Integer.parseInt(words[1]) || !hz.getPartitionService().isClusterSafe()) {
                Thread.sleep(50);
            }
            return "";
        }
        Object target = switch (words[1]) {
            case "map" -> hz.getMap(words[2]);
            case "list" -> hz.getList(words[2]);
            // By reflection, so that the other programs compile without the JCache API.
            default -> ICacheManager.class.getMethod("getCache", String.class).invoke(hz.getCacheManager(), words[2]);
        };
        List<String> rest = Arrays.asList(words).subList(4, words.length);
        switch (words[0]) {
            case "put" -> put(target, words[3], rest);
            case "remove" -> {
                for (String key : rest) {
                    target.getClass().getMethod("remove", Object.class).invoke(target, Long.parseLong(key));
                }
            }
            case "clear" -> target.getClass().getMethod("clear").invoke(target);
            case "read" -> {
                return read((Iterable<?>) target);
            }
            default -> throw new IllegalArgumentException(words[0]);
        }
        return "";
    }

    @SuppressWarnings("unchecked")
    private static void put(Object target, String format, List<String> customers) throws Exception {
        Map<Long, Object> entries = new LinkedHashMap<>();
        for (String text : customers) {
            String[] f = text.split(",", -1);
            var customer = new Customer(Long.parseLong(f[0]), f[1], f[2], f[3], f[4]);
            entries.put(customer.id, customer.as(format));
        }
        if (target instanceof List<?> list) {
            ((List<Object>) list).addAll(entries.values());
        } else {
            target.getClass().getMethod("putAll", Map.class).invoke(target, entries);
        }
    }

    private static String read(Iterable<?> target) throws Exception {
        List<String> customers = new ArrayList<>();
        for (Object item : target) {
            Object value = item instanceof GenericRecord ? item
                    : item instanceof Map.Entry<?, ?> entry ? entry.getValue() : item.getClass().getMethod("getValue").invoke(item);
            var r = (GenericRecord) value;
            customers.add(String.join(",", "" + r.getInt64("id"), r.getString("name"), r.getString("tier"), r.getString("country"), r.getString("notes")));
        }
        return String.join(" ", customers);
    }

    private static final class Customer implements Serializable {
        final long id;
        final String name, tier, country, notes;

        Customer(long id, String name, String tier, String country, String notes) {
            this.id = id;
            this.name = name;
            this.tier = tier;
            this.country = country;
            this.notes = notes;
        }

        Object as(String format) {
            return switch (format) {
                case "compact" -> fill(GenericRecordBuilder.compact("Customer"));
                case "portable" -> fill(GenericRecordBuilder.portable(new ClassDefinitionBuilder(1, 1).addLongField("id")
                        .addStringField("name").addStringField("tier").addStringField("country").addStringField("notes").build()));
                case "json" -> new HazelcastJsonValue("""
                        {"id":%d,"name":"%s","tier":"%s","country":"%s","notes":"%s"}""".formatted(id, name, tier, country, notes));
                default -> this;
            };
        }

        private GenericRecord fill(GenericRecordBuilder record) {
            return record.setInt64("id", id).setString("name", name).setString("tier", tier)
                    .setString("country", country).setString("notes", notes).build();
        }
    }
}
