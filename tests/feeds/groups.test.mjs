import assert from "node:assert/strict";
import { test } from "node:test";
import { FEEDS, note, notes, objectsOf, refused, startServer, timeOf, UNKNOWN_ID } from "../support/index.mjs";

const startWithGroups = (t, feeds) => startServer(t, { config: { feeds: { ...FEEDS, ...feeds } } });
const hoursAgo = (hours) => timeOf(Date.now() - hours * 3_600_000);

test("the shipped configuration has Stream's results: a timeline leaves out its owner's posts", async (t) => {
  const server = await startServer(t);

  await server.add("user:ann", note("a"));

  assert.deepEqual(await server.objects("timeline:ann"), []);
});

test("`own` includes the owner's feed with no follow, and no unfollow takes it away", async (t) => {
  const server = await startWithGroups(t, { timeline: { own: "user" } });
  await server.addAll("user:ann", notes(150));
  await server.addToMany(["user:ann"], note("unshared"));
  assert.deepEqual(await server.following("timeline:ann"), []);

  await server.follow("timeline:ann", "user:ann", { activity_copy_limit: 1 });
  await server.unfollow("timeline:ann", "user:ann");
  const { results } = await server.read("timeline:ann", { limit: 200 });

  assert.equal(results.length, 151);
  assert.ok(results.every((activity) => activity.origin === "user:ann"));
  assert.deepEqual(await server.objects("timeline:bob"), []);
});

test("followers_see_last shows followers only the newest, and the owner everything", async (t) => {
  const server = await startWithGroups(t, { user: { followers_see_last: 2 }, timeline: { own: "user" } });
  await server.follow("timeline:bob", "user:ann");
  await server.addAll("user:ann", notes(3));
  assert.deepEqual(await server.objects("timeline:bob"), ["n2", "n1"]);

  const { id } = await server.add("user:ann", note("newest"));
  assert.deepEqual(await server.objects("timeline:bob"), ["newest", "n2"]);
  assert.deepEqual(await server.objects("user:ann"), ["newest", "n2", "n1", "n0"]);
  assert.deepEqual(await server.objects("timeline:ann"), ["newest", "n2", "n1", "n0"]);

  await server.remove("user:ann", id);
  assert.deepEqual(await server.objects("timeline:bob"), ["n2", "n1"]);
});

test("`depth` stops a page at the limit, and refuses one that starts beyond it", async (t) => {
  const server = await startWithGroups(t, { timeline: { depth: 5 } });
  await server.follow("timeline:bob", "user:ann");
  const added = await server.addAll("user:ann", notes(8));

  const first = await server.read("timeline:bob", { limit: 3 });
  const second = await server.get(first.next);

  assert.deepEqual([first, second].map(objectsOf), [
    ["n7", "n6", "n5"],
    ["n4", "n3"],
  ]);
  assert.deepEqual(await server.objects("timeline:bob", { offset: 4 }), ["n3"]);
  await refused(server.get(second.next), { code: 4, detail: /\b5\b/ });
  await refused(server.read("timeline:bob", { offset: 5 }), { code: 4 });
  await refused(server.read("timeline:bob", { id_lte: added[1].id }), { code: 4 });
  assert.equal((await server.objects("user:ann")).length, 8);
});

test("`max_age` stops a page at the limit, and refuses one that starts beyond it", async (t) => {
  const server = await startWithGroups(t, { timeline: { max_age: "1d" } });
  await server.follow("timeline:bob", "user:ann");
  const added = await server.addAll(
    "user:ann",
    [1, 2, 30, 40].map((age) => note(`${age}h`, { time: hoursAgo(age) })),
  );

  const page = await server.read("timeline:bob");

  assert.deepEqual(objectsOf(page), ["1h", "2h"]);
  assert.notEqual(page.next, "");
  await refused(server.get(page.next), { code: 4 });
  await refused(server.read("timeline:bob", { id_lt: added[2].id }), { code: 4 });
  await refused(server.read("timeline:bob", { offset: 3 }), { code: 4 });
});

test("a feed that ends within `depth` and `max_age` ends as any other", async (t) => {
  const server = await startWithGroups(t, { user: { depth: 2, max_age: "1d" } });
  await server.addAll("user:ann", [note("a"), note("b")]);

  assert.deepEqual((await server.pages("user:ann")).map(objectsOf), [["b", "a"]]);
  assert.deepEqual((await server.pages("user:ann", { limit: 1 })).map(objectsOf), [["b"], ["a"]]);
});

test("a group that is not configured is refused wherever it is named", async (t) => {
  const server = await startServer(t);

  for (const call of [
    () => server.read("nowhere:ann"),
    () => server.read("User:ann"),
    () => server.add("nowhere:ann", note("a")),
    () => server.add("user:ann", note("a", { to: ["nowhere:bob"] })),
    () => server.addToMany(["user:ann", "nowhere:bob"], note("a")),
    () => server.remove("nowhere:ann", UNKNOWN_ID),
    () => server.follow("timeline:bob", "nowhere:ann"),
    () => server.follow("nowhere:bob", "user:ann"),
    () => server.followers("nowhere:ann"),
  ]) {
    await refused(call(), { code: 6, detail: /nowhere|User/ });
  }
  assert.deepEqual(await server.objects("user:ann"), []);
});
