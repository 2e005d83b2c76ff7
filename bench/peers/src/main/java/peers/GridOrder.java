package peers;

import com.hazelcast.nio.serialization.compact.CompactReader;
import com.hazelcast.nio.serialization.compact.CompactSerializer;
import com.hazelcast.nio.serialization.compact.CompactWriter;

/** The value of the grid workloads, stored as the Compact type Order. */
record GridOrder(long id, long price, String customer) {
    static String customerOf(long id) {
        return "customer-" + id % 1000;
    }

    static final class Serializer implements CompactSerializer<GridOrder> {
        @Override
        public GridOrder read(CompactReader in) {
            return new GridOrder(in.readInt64("id"), in.readInt64("price"), in.readString("customer"));
        }

        @Override
        public void write(CompactWriter out, GridOrder order) {
            out.writeInt64("id", order.id);
            out.writeInt64("price", order.price);
            out.writeString("customer", order.customer);
        }

        @Override
        public String getTypeName() {
            return "Order";
        }

        @Override
        public Class<GridOrder> getCompactClass() {
            return GridOrder.class;
        }
    }
}
