"""Uses Ramjet with the official Python client. Arguments: an address, and the file of its certificate."""

import queue
import sys

import hazelcast
from hazelcast import predicate, projection
from hazelcast.core import HazelcastJsonValue
from hazelcast.errors import AccessControlError, UnsupportedOperationError
from hazelcast.security import BasicTokenProvider
from hazelcast.serialization.api import CompactSerializer
from typing import NamedTuple


class Order(NamedTuple):
    id: int
    item: str


class OrderSerializer(CompactSerializer):
    def read(self, reader):
        return Order(reader.read_int64("id"), reader.read_string("item"))

    def write(self, writer, order):
        writer.write_int64("id", order.id)
        writer.write_string("item", order.item)

    def get_class(self):
        return Order

    def get_type_name(self):
        return "Order"


def check(got, want):
    assert got == want, f"got {got}, want {want}"


client = hazelcast.HazelcastClient(
    cluster_members=[sys.argv[1]], cluster_name="shop", creds_username="app", creds_password="secret",
    ssl_enabled=True, ssl_cafile=sys.argv[2], compact_serializers=[OrderSerializer()], cluster_connect_timeout=120,
)
check(len(client.cluster_service.get_members()), 3)
orders = [Order(i, f"item{i % 3}") for i in range(10)]
formats = {"compact": lambda order: order, "json": lambda order: HazelcastJsonValue(order._asdict())}

for name, value in formats.items():
    stored = client.get_map("orders-" + name).blocking()
    added, removed = queue.Queue(), queue.Queue()
    stored.add_entry_listener(include_value=True, added_func=added.put)
    stored.add_entry_listener(predicate=predicate.equal("id", 9), removed_func=removed.put)
    check(stored.put(0, value(orders[0])), None)
    stored.put_all({order.id: value(order) for order in orders[1:]})
    check(stored.get(4), value(orders[4]))
    check(sorted(stored.key_set(predicate.sql("item = item1 AND id > 1"))), [4, 7])
    check(sorted(stored.project(projection.multi_attribute("id", "item"), predicate.less("id", 2))), [[0, "item0"], [1, "item1"]])
    stored.remove_all(predicate.greater("id", 7))
    check(stored.size(), 8)
    check(removed.get(timeout=120).key, 9)
    events = sorted((added.get(timeout=120) for _ in orders), key=lambda event: event.key)
    check([event.value for event in events], [value(order) for order in orders])
    check((added.qsize(), removed.qsize()), (0, 0))

items, heard = client.get_list("items").blocking(), queue.Queue()
items.add_listener(include_value=True, item_added_func=heard.put)
items.add_all(["a", "b"])
check((items.set_at(0, "c"), items.get_all()), ("a", ["c", "b"]))
check([heard.get(timeout=120).item for _ in range(3)], ["a", "b", "c"])

rates = client.get_replicated_map("rates").blocking()
check((rates.put("EUR", 1.5), rates.put("EUR", 2.5), list(rates.entry_set())), (None, 1.5, [("EUR", 2.5)]))

try:
    stored.lock(1)
    raise AssertionError("a lock was granted")
except UnsupportedOperationError as refusal:
    assert "Map.Lock" in str(refusal), refusal
client.shutdown()

auditor = hazelcast.HazelcastClient(
    cluster_members=[sys.argv[1]], cluster_name="shop", token_provider=BasicTokenProvider("auditor-token"),
    ssl_enabled=True, ssl_cafile=sys.argv[2], compact_serializers=[OrderSerializer()], cluster_connect_timeout=120,
)
audited = auditor.get_map("orders-compact").blocking()
for forbidden in (audited.clear, lambda: auditor.get_list("items")):
    try:
        forbidden()
        raise AssertionError("the auditor was not denied")
    except AccessControlError as denial:
        assert '"auditor" lacks' in str(denial), denial
check(audited.get(4), orders[4])
check(sorted(o.name for o in auditor.get_distributed_objects()), ["orders-compact", "orders-json"])
auditor.shutdown()
