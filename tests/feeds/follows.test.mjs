import assert from "node:assert/strict";
import { test } from "node:test";
import { assertKeys, note, noteAt, notes, objectsOf, range, refused, startServer } from "../support/index.mjs";

const COPY_LIMIT_MESSAGE = /^activity_copy_limit must be a non-negative number not greater than 1000$/;

test("a follow brings the newest 100 activities unless it says otherwise", async (t) => {
  const server = await startServer(t);
  const client = server.stream();
  await server.addAll("user:ann", notes(105));

  for (const [limit, brought] of [
    [undefined, 100],
    [0, 0],
    [3, 3],
    [1000, 105],
  ]) {
    const feed = client.feed("timeline", `limit_${limit}`);
    assertKeys(await feed.follow("user", "ann", { limit }), ["duration"]);
    assert.deepEqual(
      objectsOf(await feed.get({ limit: 200 })),
      range(brought, (i) => `n${104 - i}`),
    );
  }
});

test("what arrives during a follow is admitted however far it is backdated", async (t) => {
  const server = await startServer(t);
  await server.addAll("user:ann", notes(3));
  await server.follow("timeline:bob", "user:ann", { activity_copy_limit: 1 });

  await server.add("user:ann", noteAt("backdated", -100));
  await server.add("user:ann", noteAt("n0", 0, { edited: true }));

  assert.deepEqual(await server.objects("timeline:bob"), ["n2", "backdated"]);
});

test("following twice changes nothing, and unfollowing a stranger succeeds", async (t) => {
  const server = await startServer(t);
  const feed = server.stream().feed("timeline", "bob");
  await server.addAll("user:ann", notes(3));
  await feed.follow("user", "ann", { limit: 1 });
  const before = await feed.following();

  await feed.follow("user", "ann", { limit: 3 });
  assertKeys(await feed.unfollow("user", "stranger"), ["duration"]);

  assert.deepEqual(objectsOf(await feed.get()), ["n2"]);
  assert.deepEqual((await feed.following()).results, before.results);
  assert.equal((await feed.followStats()).results.following.count, 1);
});

test("unfollowing takes away that feed's activities and no others", async (t) => {
  const server = await startServer(t);
  const feed = server.stream().feed("timeline", "bob");
  for (const name of ["ann", "cy"]) {
    await feed.follow("user", name);
    await server.add(`user:${name}`, note(name));
  }
  assert.deepEqual(objectsOf(await feed.get()), ["cy", "ann"]);

  await feed.unfollow("user", "ann");

  assert.deepEqual(objectsOf(await feed.get()), ["cy"]);
});

test("keep_history keeps what had arrived, and a later follow leaves the gap", async (t) => {
  const server = await startServer(t);
  const feed = server.stream().feed("timeline", "bob");
  await feed.follow("user", "ann");
  await server.add("user:ann", note("first"));

  await feed.unfollow("user", "ann", { keepHistory: true });
  await server.add("user:ann", note("in the gap"));
  assert.deepEqual(objectsOf(await feed.get()), ["first"]);
  assert.deepEqual(await server.followers("user:ann"), []);

  await feed.follow("user", "ann", { limit: 0 });
  await server.add("user:ann", note("second"));
  assert.deepEqual(objectsOf(await feed.get()), ["second", "first"]);

  await feed.unfollow("user", "ann");
  assert.deepEqual(objectsOf(await feed.get()), []);
});

test("both lists run newest first, and take limit, offset and filter", async (t) => {
  const client = (await startServer(t)).stream();
  const [bob, ann] = [client.feed("timeline", "bob"), client.feed("user", "ann")];
  for (const name of ["cy", "ann", "di"]) await bob.follow("user", name);
  for (const name of ["zed", "al"]) await client.feed("timeline", name).follow("user", "ann");
  const targets = async (query) => (await bob.following(query)).results.map((follow) => follow.target_id);
  const sources = async (query) => (await ann.followers(query)).results.map((follow) => follow.feed_id);

  assert.deepEqual(await targets(), ["user:di", "user:ann", "user:cy"]);
  assert.deepEqual(await targets({ limit: 1, offset: 1 }), ["user:ann"]);
  assert.deepEqual(await targets({ filter: ["user:cy", "user:di", "user:nobody"] }), ["user:di", "user:cy"]);
  assert.deepEqual(await targets({ filter: ["user:cy", "user:di"], offset: 1 }), ["user:cy"]);
  assert.deepEqual(await sources(), ["timeline:al", "timeline:zed", "timeline:bob"]);
  assert.deepEqual(await sources({ limit: 1, offset: 2 }), ["timeline:bob"]);
  assert.deepEqual(await sources({ filter: ["timeline:zed"] }), ["timeline:zed"]);
});

test("a follow is listed with exactly the API's keys, the same from both ends", async (t) => {
  const client = (await startServer(t)).stream();
  await client.feed("timeline", "bob").follow("user", "ann");

  const list = await client.feed("timeline", "bob").following();
  const [follow] = list.results;

  assertKeys(list, ["results", "duration"]);
  assertKeys(follow, ["feed_id", "target_id", "created_at", "updated_at"]);
  assert.deepEqual([follow.feed_id, follow.target_id], ["timeline:bob", "user:ann"]);
  for (const time of [follow.created_at, follow.updated_at]) assert.match(time, /^\d{4}-\d\d-\d\dT[\d:.]+Z$/);
  assert.deepEqual((await client.feed("user", "ann").followers()).results, [follow]);
});

test("stats count both ends, optionally by group", async (t) => {
  const server = await startServer(t);
  const feed = server.stream().feed("user", "ann");
  for (const source of ["timeline:bob", "timeline:cy", "user:di"]) await server.follow(source, "user:ann");
  await server.follow("user:ann", "user:di");
  const counts = async (options) => {
    const { followers, following } = (await feed.followStats(options)).results;
    return [followers.count, following.count];
  };

  assert.deepEqual((await feed.followStats()).results, {
    followers: { feed: "user:ann", count: 3 },
    following: { feed: "user:ann", count: 1 },
  });
  assert.deepEqual(await counts({ followerSlugs: ["timeline"], followingSlugs: ["timeline"] }), [2, 0]);
  assert.deepEqual(await counts({ followerSlugs: ["timeline", "user"], followingSlugs: ["user"] }), [3, 1]);
  assert.deepEqual(await counts({ followerSlugs: ["time"], followingSlugs: ["unconfigured"] }), [0, 0]);
});

test("follow_many and unfollow_many honour each item's options", async (t) => {
  const server = await startServer(t);
  const client = server.stream();
  const [bob, cy] = ["timeline:bob", "timeline:cy"].map((source) => ({ source, target: "user:ann" }));
  await server.addAll("user:ann", notes(3));

  assertKeys(await client.followMany([bob, { ...cy, activity_copy_limit: 1 }], 2), ["duration"]);
  assert.deepEqual(await server.objects("timeline:bob"), ["n2", "n1"]);
  assert.deepEqual(await server.objects("timeline:cy"), ["n2"]);

  assertKeys(await client.unfollowMany([bob, { ...cy, keep_history: true }]), ["duration"]);
  assert.deepEqual(await server.objects("timeline:bob"), []);
  assert.deepEqual(await server.objects("timeline:cy"), ["n2"]);
  assert.deepEqual(await server.followers("user:ann"), []);
});

test("a feed cannot follow itself, nor one that is not flat", async (t) => {
  const server = await startServer(t);
  const feed = server.stream().feed("timeline", "bob");

  await refused(feed.follow("timeline", "bob"), { code: 4 });
  await refused(feed.follow("notification", "ann"), { code: 4 });
  await refused(feed.follow("timeline_aggregated", "ann"), { code: 4 });

  assert.deepEqual(await server.following("timeline:bob"), []);
});

test("the errors that the Ruby client matches have its exact words", async (t) => {
  const client = (await startServer(t)).stream();
  const pair = { source: "unconfigured:bob", target: "unconfigured:ann" };

  for (const limit of [-1, 1001]) {
    await refused(client.feed("timeline", "bob").follow("user", "ann", { limit }), { detail: COPY_LIMIT_MESSAGE });
    await refused(client.followMany([pair], limit), { code: 4, detail: COPY_LIMIT_MESSAGE });
  }
  const wrongType = { source: "timeline:bob", target: "user:ann", keep_history: 42 };
  await refused(client.unfollowMany([wrongType]), { code: 4, detail: /^invalid request payload$/ });
});

test("following and unfollowing over and over keeps one window, until there is more to keep", async (t) => {
  const server = await startServer(t);
  const toggle = async (limit) => {
    await server.follow("timeline:bob", "user:ann", { activity_copy_limit: limit });
    await server.unfollow("timeline:bob", "user:ann", { keep_history: true });
    const page = await server.read("timeline:bob", { explain: true });
    return [objectsOf(page).join(""), page.explain.sources];
  };
  await server.addAll("user:ann", [noteAt("a", 1), noteAt("b", 3), noteAt("d", 5)]);

  for (const limit of [2, 2, 1, 0, 2]) assert.deepEqual(await toggle(limit), ["db", 1]);
  assert.deepEqual(await toggle(3), ["dba", 2]);
  await server.add("user:ann", noteAt("c", 4));
  assert.deepEqual(await toggle(3), ["dcba", 3]);
  await server.add("user:ann", noteAt("e", 6));
  assert.deepEqual(await toggle(1), ["edcba", 4]);
});

test("a follow from now on finds backdated posts without reading those that came before it", async (t) => {
  const server = await startServer(t, { config: { feeds: { user: {}, timeline: { inbox: 10 } } } });
  const newestFirst = (name, count) => range(count, (i) => noteAt(`${name}${i}`, 2000 - i));
  await server.addAll("user:ann", newestFirst("old", 1000));
  await server.follow("timeline:bob", "user:ann", { activity_copy_limit: 0 });
  await server.add("user:ann", noteAt("backdated", 1));

  const page = await server.read("timeline:bob", { explain: true });
  assert.deepEqual(objectsOf(page), ["backdated"]);
  assert.ok(page.explain.entries_read < 500, `${page.explain.entries_read} entries were read`);

  await server.addAll("user:ann", newestFirst("new", 600));
  const all = await server.objects("timeline:bob", { limit: 1000 });
  assert.deepEqual(all, [...range(600, (i) => `new${i}`), "backdated"]);
});
