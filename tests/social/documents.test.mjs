import assert from "node:assert/strict";
import test from "node:test";
import { assertKeys, forbidden, range, refused, serverToken, startServer, userToken } from "../support/index.mjs";
import { clientOf, ENTRY_KEYS, idsOf, MISSING, TAKEN, USER_KEYS, withoutDuration, withScript, ZONED_TIME } from "./shapes.mjs";

for (const caller of ["server", "user"]) {
  const connect = (server) => (caller === "server" ? server.stream() : clientOf(server, "ann"));

  test(`a ${caller} token creates, gets, updates and deletes a user`, async (t) => {
    const client = connect(await startServer(t));
    const ann = () => client.user("ann");

    const created = (await ann().create({ name: "Ann", age: 30 })).full;
    assertKeys(created, USER_KEYS);
    assert.match(created.created_at, ZONED_TIME);
    assert.deepEqual(created.data, { name: "Ann", age: 30 });
    assert.deepEqual((await ann().get()).full, created);
    await refused(ann().create({}), TAKEN);
    assert.deepEqual((await ann().getOrCreate({ name: "Other" })).full, created);

    const updated = (await ann().update({ name: "Anne" })).full;
    assert.deepEqual(updated, { ...created, data: { name: "Anne" }, updated_at: updated.updated_at });
    assert.ok(updated.updated_at > created.updated_at);

    assertKeys(await ann().delete(), ["duration"]);
    for (const call of ["get", "update", "delete"]) await refused(ann()[call](), MISSING);
    assert.deepEqual((await ann().getOrCreate()).data, {});
  });

  test(`a ${caller} token adds, gets, updates and deletes an entry`, async (t) => {
    const { collections } = connect(await startServer(t));

    const added = withoutDuration((await collections.add("food", "brie", { age: 1, soft: true })).full);
    assertKeys(added, ENTRY_KEYS);
    assert.deepEqual([added.id, added.collection, added.foreign_id], ["brie", "food", "food:brie"]);
    assert.deepEqual(withoutDuration((await collections.get("food", "brie")).full), added);
    await refused(collections.add("food", "brie", { age: 2 }), TAKEN);
    await refused(collections.add("food", "brie", {}), { field: "data" });
    assert.match((await collections.add("food", null, { age: 3 })).id, /^[\da-f-]{36}$/);

    const updated = withoutDuration((await collections.update("food", "brie", { age: 2 })).full);
    assert.deepEqual(updated, { ...added, data: { age: 2 }, updated_at: updated.updated_at });

    assertKeys(await collections.delete("food", "brie"), ["duration"]);
    await refused(collections.get("food", "brie"), MISSING);
    await refused(collections.update("food", "brie", { age: 4 }), MISSING);
    await refused(collections.delete("food", "brie"), MISSING);
    assert.deepEqual((await collections.add("food", "brie", { age: 5 })).data, { age: 5 });
  });
}

test("a profile counts only the follows from timelines to user feeds", async (t) => {
  const server = await startServer(t);
  const ann = clientOf(server, "ann");
  await ann.setUser({ name: "Ann" });
  for (const source of ["timeline:bob", "timeline:cy", "user:bob"]) await server.follow(source, "user:ann");
  for (const target of ["user:bob", "timeline:bob"]) await server.follow("timeline:ann", target);

  const { full } = await ann.currentUser.profile();
  assertKeys(full, [...USER_KEYS, "followers_count", "following_count"]);
  assert.deepEqual([full.followers_count, full.following_count], [2, 1]);
});

test("users are added, read and deleted in batches", async (t) => {
  const server = await startServer(t);
  const client = server.stream();
  const named = (name, ...ids) => ids.map((id) => ({ id, data: { name } }));

  const { created_users } = await client.addUsers(named("first", "ann", "bob"));
  for (const user of created_users) assertKeys(user, USER_KEYS);
  assert.deepEqual(idsOf((await client.addUsers(named("second", "bob", "cy"))).created_users), ["cy"]);
  assert.deepEqual((await client.getUsers(["ann", "nobody", "bob"])).users, created_users);

  await client.addUsers(named("third", "ann"), true);
  await server.post("users/", { users: named("fourth", "bob"), override_existing: true });
  const names = (await client.getUsers(["ann", "bob"])).users.map((user) => user.data.name);
  assert.deepEqual(names, ["third", "fourth"]);

  await refused(client.addUsers([{ id: "dee" }, { id: "eve", data: 1 }]), { field: "data", detail: /users\[1\]/ });
  assert.deepEqual((await client.deleteUsers(["ann", "dee", "cy"])).deleted_user_ids, ["ann", "cy"]);
  assert.deepEqual(idsOf((await client.getUsers(["ann", "bob", "cy"])).users), ["bob"]);
});

test("entries are upserted, selected and deleted in batches", async (t) => {
  const { collections } = (await startServer(t)).stream();
  const food = [{ id: "brie", age: 1 }, { id: 2, age: 2 }];

  assert.deepEqual(withoutDuration(await collections.upsert("food", food)), { data: { food } });
  await collections.upsertMany({ food: [{ id: "brie", age: 9 }], drink: [{ id: "tea" }] });
  const { data } = (await collections.select("food", ["brie", "none", "2"])).response;
  for (const entry of data) assertKeys(entry, ENTRY_KEYS);
  assert.deepEqual(data.map((entry) => entry.data), [{ id: "brie", age: 9 }, food[1]]);
  assert.ok(data[0].updated_at > data[0].created_at);

  await collections.deleteMany("food", ["brie", "tea"]);
  assert.deepEqual(idsOf((await collections.select("food", ["brie", "2"])).response.data), ["2"]);
  assert.equal((await collections.get("drink", "tea")).id, "tea");
});

test("a user token reads everything, and changes only what is its own", async (t) => {
  const server = await startServer(t);
  const [ann, bob] = ["ann", "bob"].map((user) => clientOf(server, user));
  await ann.setUser({ name: "Ann" });
  await ann.collections.add("food", "brie", { age: 1 });
  await server.post("collections/food/", { id: "feta", data: { age: 1 }, user_id: "bob" });
  await server.post("collections/food/", { id: "edam", data: { age: 1 } });

  assert.equal((await bob.user("ann").get()).data.name, "Ann");
  assert.equal((await bob.collections.get("food", "brie")).data.age, 1);
  for (const call of ["create", "getOrCreate", "update", "delete"]) await forbidden(bob.user("ann")[call]({}));
  for (const id of ["brie", "edam"]) {
    await forbidden(bob.collections.update("food", id, { age: 2 }));
    await forbidden(bob.collections.delete("food", id));
  }
  await server.post("collections/", { data: { food: [{ id: "feta" }] } });
  await bob.collections.delete("food", "feta");

  const api = server.as(userToken("bob"));
  await forbidden(api.post("collections/food/", { data: { age: 1 }, user_id: "ann" }));
  await forbidden(api.post("collections/", { data: { food: [{ id: "brie" }] } }));
  await forbidden(api.get("collections/", { foreign_ids: "food:brie" }));
  await forbidden(api.delete("collections/", { collection_name: "food", ids: "brie" }));
  await forbidden(api.post("users/", { users: [{ id: "bob" }] }));
  await forbidden(api.delete("users/", { ids: "ann" }));
  await forbidden(server.as(serverToken({ resource: "feed" })).get("user/ann/"));
});

test("the authorize hook can close these calls to user tokens", async (t) => {
  const server = await startServer(t, withScript("return { authorize = function() return false end }"));
  const ann = clientOf(server, "ann");
  await server.post("user/", { id: "ann" });

  await forbidden(ann.user("ann").get());
  await forbidden(ann.user("ann").update({}));
  await forbidden(ann.collections.add("food", "brie", { age: 1 }));
  await forbidden(ann.reactions.filter({ user_id: "ann" }));
  await forbidden(ann.reactions.add("like", "5a1c0000-0000-11ea-8000-000000000001"));
});

test("of many who take one id at once, one gets it", async (t) => {
  const server = await startServer(t);
  const add = (i) => server.as(userToken(`u${i}`)).request("POST", "collections/food/", { body: { id: "x", data: { i } } });

  const statuses = (await Promise.all(range(20, add))).map((response) => response.status);
  assert.deepEqual([...statuses].sort(), [201, ...range(19, () => 409)]);
  assert.equal((await server.get("collections/food/x/")).data.i, statuses.indexOf(201));
});

test("bad ids, bad data and oversized input are refused by name", async (t) => {
  const server = await startServer(t);
  const large = { text: "x".repeat(50 * 1024) };

  for (const id of ["!a!", "a,b", 'a"b', "x".repeat(256)]) {
    await refused(server.post("user/", { id }), { field: "id" });
    await refused(server.post("collections/food/", { id, data: { a: 1 } }), { field: "id" });
  }
  for (const data of ["text", [1], 3, large]) {
    await refused(server.post("user/", { id: "ann", data }), { field: "data" });
    await refused(server.post("collections/food/", { data }), { field: "data" });
  }
  await refused(server.post("user/", { id: "ann", data: large }), { detail: /limit is 51200/ });
  await refused(server.post("collections/a:b/", { data: { a: 1 } }), { field: "collection" });
  await refused(server.call("PUT", "collections/food/a/", { body: { id: "b", data: { a: 1 } } }), { field: "id" });
  const many = range(600, (id) => ({ id }));
  await refused(server.post("collections/", { data: { a: many, b: many } }), { detail: /more than 1000/ });
  await refused(server.get("collections/a/0/"), MISSING);
  assert.equal((await server.post("user/", { id: "idp|zoë@example.com", data: null })).id, "idp|zoë@example.com");
});

test("users and entries work over TCP, and survive a restart", async (t) => {
  const server = await startServer(t);
  const redis = server.redis();

  await redis.json("USER.ADD", "ann", "DATA", { name: "Ann" });
  await redis.json("USER.ADD_MANY", [{ id: "bob" }]);
  await redis.json("COLLECTION.ADD", "food", { age: 1 }, "ID", "brie");
  const [updated, got] = await Promise.all([redis.json("USER.UPDATE", "ann", { name: "Anne" }), redis.json("USER.GET", "ann")]);
  assert.deepEqual(withoutDuration(got), withoutDuration(updated));
  await redis.json("USER.DELETE", "bob");
  await refused(redis.json("USER.GET", "bob"), MISSING);

  await server.restart();
  assert.deepEqual(withoutDuration(await server.get("user/ann")), withoutDuration(updated));
  assert.deepEqual((await server.redis().json("COLLECTION.GET", "food", "brie")).data, { age: 1 });
});
