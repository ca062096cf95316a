import assert from "node:assert/strict";
import { test } from "node:test";
import { assertKeys, at, noteAt, range, refused, startServer } from "../support/index.mjs";
import { act, BELL, BY_VERB, countsOf, idsOf, keysOf, membersOf, startWith } from "./support.mjs";

const DAY = 86400;
const GROUP_FIELDS = ["id", "group", "verb", "activities", "activity_count", "actor_count", "created_at", "updated_at"];

test("the Stream client gets groups by verb and day, newest first", async (t) => {
  const server = await startServer(t);
  const client = server.stream();
  const feed = client.feed("timeline_aggregated", "bob");
  await feed.follow("user", "ann");
  await client.feed("user", "ann").addActivities([act("like", 1), act("like", 3, { actor: "cy" }), act("post", 4)]);
  await feed.addActivities([act("like", 5), act("like", DAY)]);

  const page = await feed.get();
  const likes = page.results[1];
  assertKeys(page, ["results", "next", "duration"]);
  assert.deepEqual(keysOf(page), ["like_2020-01-02", "like_2020-01-01", "post_2020-01-01"]);
  assertKeys(likes, GROUP_FIELDS);
  assert.match(likes.id, /^[\da-f]{8}-[\da-f]{4}-1[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}\.like_2020-01-01$/);
  assert.deepEqual(
    [likes.verb, likes.activity_count, likes.actor_count, likes.created_at, likes.updated_at],
    ["like", 3, 2, at(1), at(5)],
  );
  assert.deepEqual(
    likes.activities.map(({ object, origin }) => [object, origin]),
    [
      ["like5", null],
      ["like3", "user:ann"],
      ["like1", "user:ann"],
    ],
  );
  assert.deepEqual((await server.redis().json("FEED.GET", "timeline_aggregated:bob")).results, page.results);
});

test("groups lose no members: they hold exactly what the flat feed does", async (t) => {
  const server = await startServer(t);
  for (const [user, likes, start] of [
    ["ann", 4, 0],
    ["cy", 6, 2],
  ]) {
    for (const feed of ["timeline:bob", "timeline_aggregated:bob"]) await server.follow(feed, `user:${user}`);
    await server.addAll(
      `user:${user}`,
      range(likes, (i) => noteAt(`${user}${i}`, start + i, { actor: user, verb: "like" })),
    );
  }

  const flat = (await server.read("timeline:bob")).results;
  const { results } = await server.read("timeline_aggregated:bob");
  assert.equal(flat.length, 10);
  assert.deepEqual(
    results.flatMap((group) => group.activities),
    flat,
  );
});

test("a group shows its newest 15 and counts them all, under an id that never changes", async (t) => {
  const server = await startWith(t, BY_VERB);
  const first = await server.add(BELL, act("a", 0));
  const before = idsOf(await server.read(BELL));
  await server.addAll(
    BELL,
    range(40, (i) => act("a", i + 1, { actor: `user${i % 17}` })),
  );
  await server.remove(BELL, first.id);
  await server.restart();

  const page = await server.read(BELL);
  assert.deepEqual(membersOf(page), { a: range(15, (i) => `a${40 - i}`) });
  assert.deepEqual([page.results[0].activity_count, page.results[0].actor_count], [40, 17]);
  assert.deepEqual(idsOf(page), before);
});

test("only the newest visible entries of the window are grouped and counted", async (t) => {
  const server = await startWith(t, { ...BY_VERB, window: 3 });
  await server.addAll(BELL, [act("a", 1), act("b", 2), act("c", 3), act("b", 4), act("d", 5, { actor: "cy" })]);
  assert.deepEqual(membersOf(await server.read(BELL)), { d: ["d5"], b: ["b4"], c: ["c3"] });

  await server.post("user/bob/blocks/", { target: "cy" });
  const page = await server.read(BELL);
  assert.deepEqual(membersOf(page), { b: ["b4", "b2"], c: ["c3"] });
  assert.deepEqual(countsOf(page), [2, 2]);
});

test("depth and max_age end the window early", async (t) => {
  const deep = await startWith(t, { ...BY_VERB, depth: 2 });
  await deep.addAll(BELL, [act("a", 1), act("b", 2), act("c", 3)]);
  assert.deepEqual((await deep.pages(BELL, { limit: 1 })).map(keysOf), [["c"], ["b"]]);

  const recent = await startWith(t, { ...BY_VERB, max_age: "1d" });
  await recent.addAll(BELL, [act("old", 1), act("new", 2, { time: undefined })]);
  const page = await recent.read(BELL);
  assert.deepEqual([keysOf(page), page.next, page.unread], [["new"], "", 1]);
});

test("verb, discard_actors and fields narrow the groups and their counts", async (t) => {
  const server = await startWith(t, { format: "{{ topic }}" });
  await server.addAll(BELL, [
    act("a", 1, { topic: "x", extra: 1 }),
    act("b", 2, { topic: "x", actor: "cy" }),
    act("b", 3, { topic: "y" }),
  ]);

  const page = await server.read(BELL, { verb: "a", fields: "extra" });
  const [activity] = page.results[0].activities;
  assert.deepEqual([membersOf(page), page.unread], [{ x: ["a1"] }, 1]);
  assert.deepEqual([activity.extra, activity.topic], [1, undefined]);
  assert.deepEqual(membersOf(await server.read(BELL, { discard_actors: "ann" })), { x: ["b2"] });
});

test("a full window stays in memory, through posts and removals", async (t) => {
  const server = await startServer(t);
  const explain = async () => (await server.read(BELL, { limit: 0, explain: true })).explain;
  await server.follow(BELL, "user:ann");
  for (const start of [0, 1000]) {
    await server.addAll(
      "user:ann",
      range(1000, (i) => act(`v${i % 7}`, start + i)),
    );
  }
  await explain();

  for (const { id } of (await server.read("user:ann", { limit: 20 })).results) await server.remove("user:ann", id);
  await explain();
  await server.add("user:ann", act("v0", 5000));
  const { served_from, store_queries, candidates } = await explain();
  assert.deepEqual([served_from, store_queries, candidates], ["memory", 0, 1001]);
});

test("a page of very large groups ends early, and next goes on", async (t) => {
  const server = await startWith(t, BY_VERB);
  const text = "x".repeat(120_000);
  for (const group of range(7)) {
    await server.addAll(
      BELL,
      range(15, (i) => act(`v${group}`, group * 15 + i, { text })),
    );
  }

  assert.deepEqual((await server.pages(BELL)).map(keysOf), [
    ["v6", "v5", "v4", "v3", "v2"],
    ["v1", "v0"],
  ]);
});

test("a malformed group id or position is refused by name", async (t) => {
  const server = await startWith(t, BY_VERB);
  await server.add(BELL, act("a", 1));
  const { a } = idsOf(await server.read(BELL));

  await refused(server.read(BELL, { id_lt: "a" }), { field: "id_lt", detail: /group id/ });
  await refused(server.read(BELL, { id_gte: `${a.slice(0, 36)}x` }), { field: "id_gte" });
  await refused(server.read("user:ann", { id_lt: a }), { field: "id_lt", detail: /activity id/ });
  for (const position of ["?", "AAAA", "A".repeat(2000)]) {
    await refused(server.read(BELL, { id_lt: a, position }), { field: "position" });
  }
});

test("the activities of a group are enriched", async (t) => {
  const server = await startWith(t, BY_VERB);
  const client = server.stream();
  await client.user("ann").create({ name: "Ann" });
  const [liked] = await server.addAll(BELL, [act("a", 1, { actor: "SU:ann" }), act("b", 2, { actor: "SU:ann" })]);
  await client.reactions.add("like", liked.id, {}, { userId: "cy" });

  const pages = [await client.feed("notification", "bob").get({ limit: 1, withReactionCounts: true })];
  pages.push(await server.get(pages[0].next));
  assert.deepEqual(
    pages.map((page) => page.results[0].activities.map((one) => [one.actor.data.name, one.reaction_counts])),
    [[["Ann", {}]], [["Ann", { like: 1 }]]],
  );
});
