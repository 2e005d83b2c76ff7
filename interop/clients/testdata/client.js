// Uses Ramjet with the official Node client. Arguments: an address, and the file of its certificate.
'use strict';

const assert = require('node:assert/strict');
const fs = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');
const { Client, HazelcastJsonValue, Predicates } = require('hazelcast-client');
const Long = require('long');

class Order {
    constructor(id, item) {
        Object.assign(this, { id, item });
    }
}

const orderSerializer = {
    getClass: () => Order,
    getTypeName: () => 'Order',
    read: (reader) => new Order(reader.readInt64('id').toNumber(), reader.readString('item')),
    write(writer, order) {
        writer.writeInt64('id', Long.fromNumber(order.id));
        writer.writeString('item', order.item);
    },
};

async function until(holds) {
    for (const deadline = Date.now() + 120_000; !holds(); await sleep(10)) {
        assert(Date.now() < deadline, `still waiting for ${holds}`);
    }
}

async function useMap(map, value) {
    const orders = Array.from({ length: 10 }, (_, id) => new Order(id, `item${id % 3}`));
    const added = [], removed = [];
    await map.addEntryListener({ added: (e) => added.push(e) }, undefined, true);
    await map.addEntryListenerWithPredicate({ removed: (e) => removed.push(e.key) }, Predicates.equal('id', 9));
    assert.equal(await map.put(0, value(orders[0])), null);
    await map.putAll(orders.slice(1).map((order) => [order.id, value(order)]));
    assert.deepEqual({ ...await map.get(4) }, { ...orders[4] });
    assert.deepEqual((await map.keySetWithPredicate(Predicates.sql('item = item1 AND id > 1'))).sort(), [4, 7]);
    await map.removeAll(Predicates.greaterThan('id', 7));
    assert.equal(await map.size(), 8);
    await until(() => added.length >= orders.length && removed.length > 0);
    assert.deepEqual(added.sort((a, b) => a.key - b.key).map((e) => ({ ...e.value })), orders.map((order) => ({ ...order })));
    assert.deepEqual(removed, [9]);
}

function connect(address, certificate, security) {
    return Client.newHazelcastClient({
        clusterName: 'shop',
        network: { clusterMembers: [address], ssl: { enabled: true, sslOptions: { ca: fs.readFileSync(certificate) } } },
        security,
        serialization: { defaultNumberType: 'integer', compact: { serializers: [orderSerializer] } },
        connectionStrategy: { connectionRetry: { clusterConnectTimeoutMillis: 120_000 } },
        properties: { 'hazelcast.logging.level': 'WARN' },
    });
}

async function main(address, certificate) {
    const client = await connect(address, certificate, { usernamePassword: { username: 'app', password: 'secret' } });
    assert.equal(client.getCluster().getMembers().length, 3);
    await useMap(await client.getMap('orders-compact'), (order) => order);
    await useMap(await client.getMap('orders-json'), (order) => new HazelcastJsonValue(JSON.stringify(order)));

    const items = await client.getList('items'), heard = [];
    await items.addItemListener({ itemAdded: (e) => heard.push(e.item) }, true);
    await items.addAll(['a', 'b']);
    assert.deepEqual([await items.set(0, 'c'), await items.toArray()], ['a', ['c', 'b']]);
    await until(() => heard.length >= 3);
    assert.deepEqual(heard, ['a', 'b', 'c']);

    const rates = await client.getReplicatedMap('rates');
    assert.deepEqual([await rates.put('EUR', 1), await rates.put('EUR', 2), await rates.entrySet()], [null, 1, [['EUR', 2]]]);
    await assert.rejects((await client.getMap('locked')).lock(1), /Map\.Lock/);
    await client.shutdown();

    const auditor = await connect(address, certificate, { token: { token: 'auditor-token' } });
    const audited = await auditor.getMap('orders-compact');
    await assert.rejects(audited.clear(), /"auditor" lacks "map:orders-compact:write"/);
    assert.equal((await audited.get(4)).item, 'item1');
    await auditor.shutdown();
}

main(...process.argv.slice(2)).catch((error) => {
    console.error(error);
    process.exit(1);
});
