import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { assertKeys, at, note, noteAt, notes, objectsOf, range, startServer, UNKNOWN_ID } from "../support/index.mjs";

const origins = async (server, feed) => (await server.read(feed)).results.map((activity) => activity.origin);

/** Starts a server on which timeline:of_NAME follows user:NAME. */
async function startWithFollowers(t, names) {
  const server = await startServer(t);
  for (const name of names) await server.follow(`timeline:of_${name}`, `user:${name}`);
  return server;
}

test("an add reaches its feed, its targets and their direct followers, and goes no further", async (t) => {
  const server = await startWithFollowers(t, ["ann", "bob"]);
  await server.follow("timeline:distant", "timeline:of_ann");

  const added = await server
    .stream()
    .feed("user", "ann")
    .addActivity(note("a", { to: ["user:bob"] }));

  assert.deepEqual(added.to, ["user:bob"]);
  assert.deepEqual(await origins(server, "user:ann"), [null]);
  assert.deepEqual(await origins(server, "user:bob"), [null]);
  assert.deepEqual(await origins(server, "timeline:of_ann"), ["user:ann"]);
  assert.deepEqual(await origins(server, "timeline:of_bob"), ["user:bob"]);
  assert.deepEqual(await origins(server, "timeline:distant"), []);
  assert.deepEqual((await server.read("timeline:of_bob")).results[0].to, ["user:bob"]);
});

test("an empty `to` leaves no key", async (t) => {
  const server = await startServer(t);

  assert.ok(!("to" in (await server.add("user:ann", note("a", { to: [] })))));
});

test("an activity that comes by several routes shows once, and stays while any remains", async (t) => {
  const server = await startServer(t);
  for (const name of ["cy", "ann", "bob"]) await server.follow("timeline:me", `user:${name}`);
  await server.add("user:cy", noteAt("a", 1, { to: ["user:bob"] }));
  await server.add("user:ann", noteAt("a", 1));

  for (const name of ["ann", "bob", "cy"]) {
    assert.deepEqual(await origins(server, "timeline:me"), [`user:${name}`]);
    await server.unfollow("timeline:me", `user:${name}`);
  }
  assert.deepEqual(await origins(server, "timeline:me"), []);
});

test("a feed's own entry has no origin, even if a follow brings it too", async (t) => {
  const server = await startWithFollowers(t, ["ann"]);

  await server.add("user:ann", note("a", { to: ["timeline:of_ann"] }));

  assert.deepEqual(await origins(server, "timeline:of_ann"), [null]);
});

test("add_to_many reaches the listed feeds and not their followers", async (t) => {
  const server = await startWithFollowers(t, ["ann"]);

  const reply = await server.stream().addToMany(note("a"), ["user:ann", "timeline:bob"]);
  await server.follow("timeline:later", "user:ann");

  assertKeys(reply, ["duration"]);
  assert.deepEqual(await server.objects("user:ann"), ["a"]);
  assert.deepEqual((await server.read("timeline:bob")).results, (await server.read("user:ann")).results);
  assert.deepEqual(await server.objects("timeline:of_ann"), []);
  assert.deepEqual(await server.objects("timeline:later"), []);
});

test("removal clears the targets and all followers, and the activity itself survives", async (t) => {
  const server = await startWithFollowers(t, ["ann", "bob"]);
  const client = server.stream();
  const feeds = ["user:ann", "user:bob", "timeline:of_ann", "timeline:of_bob"];
  const { id } = await client.feed("user", "ann").addActivity(note("a", { to: ["user:bob"] }));
  for (const feed of feeds) assert.deepEqual(await server.objects(feed), ["a"]);

  const { duration, ...reply } = await client.feed("user", "ann").removeActivity(id);

  assert.deepEqual(reply, { removed: id });
  for (const feed of feeds) assert.deepEqual(await server.objects(feed), []);
  assert.deepEqual(objectsOf(await client.getActivities({ ids: [id] })), ["a"]);
});

test("removal from a target leaves the feed that the activity was added to", async (t) => {
  const server = await startWithFollowers(t, ["bob"]);
  const { id } = await server.add("user:ann", note("a", { to: ["user:bob", "user:cy"] }));

  await server.remove("user:bob", id);

  assert.deepEqual(await server.objects("timeline:of_bob"), []);
  assert.deepEqual(await server.objects("user:ann"), ["a"]);
  assert.deepEqual(await server.objects("user:cy"), ["a"]);
});

test("removal by foreign id takes every match in that feed, colons and slashes included", async (t) => {
  const server = await startServer(t);
  const feed = server.stream().feed("user", "ann");
  const foreign_id = "post:2020/01";
  await feed.addActivities([noteAt("a", 1, { foreign_id }), noteAt("b", 2, { foreign_id }), noteAt("kept", 3)]);
  await server.add("user:bob", noteAt("a", 1, { foreign_id }));

  assert.equal((await feed.removeActivity({ foreign_id })).removed, foreign_id);

  assert.deepEqual(await server.objects("user:ann"), ["kept"]);
  assert.deepEqual(await server.objects("user:bob"), ["a"]);
});

test("removing what is not there succeeds", async (t) => {
  const feed = (await startServer(t)).stream().feed("user", "ann");
  await feed.addActivity(note("kept"));

  assert.equal((await feed.removeActivity(UNKNOWN_ID)).removed, UNKNOWN_ID);
  await feed.removeActivity(randomUUID());
  await feed.removeActivity({ foreign_id: "nothing" });

  assert.deepEqual(objectsOf(await feed.get()), ["kept"]);
});

test("a followed item that a reader removes stays gone, for that reader only", async (t) => {
  const server = await startWithFollowers(t, ["ann"]);
  await server.follow("timeline:me", "user:ann");
  const { id } = await server.add("user:ann", noteAt("a", 1));

  await server.remove("timeline:me", id);
  await server.unfollow("timeline:me", "user:ann");
  await server.follow("timeline:me", "user:ann");
  await server.restart();

  assert.deepEqual(await server.objects("timeline:me"), []);
  assert.deepEqual(await server.objects("timeline:of_ann"), ["a"]);
  await server.add("timeline:me", noteAt("a", 1));
  assert.deepEqual(await origins(server, "timeline:me"), [null]);
});

test("adding again replaces the targets", async (t) => {
  const server = await startServer(t);
  await server.add("user:ann", noteAt("a", 1, { to: ["user:bob"] }));

  await server.add("user:ann", noteAt("a", 1, { to: ["user:cy"] }));

  assert.deepEqual(await server.objects("user:bob"), []);
  assert.deepEqual((await server.read("user:cy")).results[0].to, ["user:cy"]);
});

test("targets can be replaced, added and removed, and followers see the change", async (t) => {
  const server = await startWithFollowers(t, ["bob", "cy", "di"]);
  const feed = server.stream().feed("user", "ann");
  await feed.addActivity(noteAt("a", 1, { to: ["user:bob", "user:cy"] }));
  const reached = () => Promise.all(["bob", "cy", "di"].map((name) => server.objects(`timeline:of_${name}`)));

  const replaced = await feed.updateActivityToTargets("a", at(1), ["user:cy", "user:di"]);
  assertKeys(replaced, ["activity", "added", "removed", "duration"]);
  assert.deepEqual([replaced.added, replaced.removed], [["user:di"], ["user:bob"]]);
  assert.deepEqual(replaced.activity.to.sort(), ["user:cy", "user:di"]);
  assert.deepEqual(await reached(), [[], ["a"], ["a"]]);

  const changed = await feed.updateActivityToTargets("a", at(1), undefined, ["user:bob"], ["user:cy"]);
  assert.deepEqual([changed.added, changed.removed], [["user:bob"], ["user:cy"]]);
  assert.deepEqual((await feed.get()).results[0].to.sort(), ["user:bob", "user:di"]);
  assert.deepEqual(await reached(), [["a"], [], ["a"]]);

  await feed.updateActivityToTargets("a", at(1), []);
  assert.ok(!("to" in (await feed.get()).results[0]));
  assert.deepEqual(await reached(), [[], [], []]);
});

test("one request can retarget several activities", async (t) => {
  const server = await startServer(t);
  await server.addAll("user:ann", notes(2));

  await server.retarget(
    "user:ann",
    notes(2).map(({ foreign_id, time }) => ({ foreign_id, time, new_targets: ["user:bob"] })),
  );

  assert.deepEqual(await server.objects("user:bob"), ["n1", "n0"]);
});

test("concurrent additions of targets lose none", async (t) => {
  const server = await startServer(t);
  const targets = range(20, (i) => `user:u${i}`);
  await server.add("user:ann", noteAt("a", 1));

  await Promise.all(
    targets.map((to) => server.retarget("user:ann", { foreign_id: "a", time: at(1), added_targets: [to] })),
  );

  assert.deepEqual((await server.read("user:ann")).results[0].to.sort(), targets.sort());
});
