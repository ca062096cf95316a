import assert from "node:assert/strict";
import { test } from "node:test";
import { assertKeys, FEEDS, note, notes, objectsOf, range, startServer } from "../support/index.mjs";

const configWith = (scripts, settings) => ({ feeds: FEEDS, scripts, ...settings });
const explain = async (server, feed, query) => (await server.read(feed, { ...query, explain: true })).explain;

/** timeline:bob follows user:star, who has five followers, and user:quiet, who has one. Each has posted. */
async function startWithStar(t, scripts, files) {
  const server = await startServer(t, { config: configWith(scripts), files });
  for (const name of ["bob", "a", "b", "c", "d"]) await server.follow(`timeline:${name}`, "user:star");
  await server.follow("timeline:bob", "user:quiet");
  await server.read("timeline:bob");
  for (const name of ["star", "quiet"]) await server.add(`user:${name}`, note(name));
  assert.deepEqual(await server.objects("timeline:bob"), ["quiet", "star"]);
  return server;
}

test("explain says how a page was made, and only when asked", async (t) => {
  const server = await startWithStar(t, ["push"]);
  await server.restart();

  const cold = await explain(server, "timeline:bob");
  const warm = await explain(server, "timeline:bob");

  const counts = [
    "sources",
    "pulled_sources",
    "inbox_entries",
    "entries_read",
    "candidates",
    "hidden",
    "store_queries",
  ];
  assertKeys(warm, ["served_from", ...counts]);
  assert.deepEqual([cold.served_from, warm.served_from], ["store", "memory"]);
  assert.ok(cold.store_queries > 0);
  assert.deepEqual([warm.store_queries, warm.inbox_entries, warm.hidden], [0, 2, 0]);
  assertKeys(await server.read("timeline:bob", { explain: false }), ["results", "next", "duration"]);
});

test("push, pull and hybrid divide the sources as their names say", async (t) => {
  const pulled = [];
  for (const script of ["push", ["hybrid", { threshold: 3 }], "pull"]) {
    const server = await startWithStar(t, [script]);
    pulled.push((await explain(server, "timeline:bob")).pulled_sources);
    assert.equal((await server.status()).pushes > 0, script !== "pull");
  }

  assert.ok(pulled[0] < pulled[1] && pulled[1] < pulled[2], `pulled sources: ${pulled}`);
});

test("a fanout hook of one's own decides by name and follower count", async (t) => {
  const hook = `return { fanout = function(feed)
    return (feed.name == "user:star" and feed.followers == 5) and "push" or "pull"
  end }`;
  const server = await startWithStar(t, ["./fanout.lua"], { "fanout.lua": hook });
  const before = (await server.status()).pushes;

  await server.add("user:quiet", note("pulled"));
  await server.read("timeline:bob");
  assert.equal((await server.status()).pushes, before);

  await server.add("user:star", note("pushed"));
  assert.deepEqual(await server.objects("timeline:bob", { limit: 2 }), ["pushed", "pulled"]);
  assert.equal((await server.status()).pushes, before + 1);
});

test("a fanout hook that throws is logged, and its feeds are pulled", async (t) => {
  const files = { "broken.lua": 'return { fanout = function() error("no idea") end }' };
  const server = await startWithStar(t, ["./broken.lua"], files);

  await server.waitForLog(/broken\.lua:1: no idea/);
  assert.equal((await server.status()).pushes, 0);
});

test("a source that flips between push and pull leaves no hole", async (t) => {
  const server = await startServer(t, { config: configWith([["hybrid", { threshold: 3 }]]) });
  const crowd = range(5, (i) => ({ source: `timeline:fan${i}`, target: "user:ann" }));
  const posted = [];
  await server.follow("timeline:bob", "user:ann");

  for (const change of ["unfollow_many/", "follow_many/", "unfollow_many/"]) {
    await server.post(change, crowd);
    for (let i = 0; i < 5; i++) posted.unshift((await server.add("user:ann", note(`n${posted.length}`))).object);
    assert.deepEqual(await server.objects("timeline:bob"), posted);
  }
});

test("a reader whose inbox was dropped gets the page that they would have had", async (t) => {
  const server = await startServer(t, { config: configWith(["push"], { memory: "32KB" }) });
  const others = range(200, (i) => `timeline:other${i}`);
  await server.post(
    "follow_many/",
    ["timeline:bob", ...others].map((source) => ({ source, target: "user:ann" })),
  );
  await server.addAll("user:ann", notes(10));
  const before = await server.objects("timeline:bob");

  for (const feed of others) await server.read(feed);
  await server.add("user:ann", note("while away"));
  const page = await server.read("timeline:bob", { explain: true });

  assert.equal(page.explain.served_from, "store");
  assert.ok((await server.status()).memory.evictions > 0);
  assert.deepEqual(objectsOf(page), ["while away", ...before]);
});

test("a post to thousands of inboxes is in all of them once acknowledged, as is a small one behind it", async (t) => {
  const server = await startServer(t, { config: configWith(["push"]) });
  const redis = server.redis();
  const fans = range(2500, (i) => `timeline:fan${i}`);
  const readAll = async (feeds) =>
    (await Promise.all(feeds.map((feed) => redis.json("FEED.GET", feed)))).map(objectsOf);
  await server.post(
    "follow_many/",
    fans.map((source) => ({ source, target: "user:star" })),
  );
  await server.follow("timeline:friend", "user:small");
  await readAll([...fans, "timeline:friend", "user:mentioned"]);

  await Promise.all([
    server.add("user:star", note("big")),
    server.add("user:small", note("small", { to: ["user:mentioned"] })),
  ]);

  assert.deepEqual(await readAll(["timeline:friend", "user:mentioned"]), [["small"], ["small"]]);
  assert.deepEqual(
    await readAll(fans.reverse()),
    fans.map(() => ["big"]),
  );
});

test("the work of a pulled page does not grow with the number of posts", async (t) => {
  const server = await startServer(t, { config: configWith(["pull"]) });
  await server.post(
    "follow_many/",
    range(300, (i) => ({ source: "timeline:bob", target: `user:u${i}` })),
  );
  const workAfterPosting = async (start, count) => {
    for (const i of range(4)) await server.addAll(`user:u${i}`, notes(count, `u${i}-${start}-`, start));
    await server.addAll("user:stranger", notes(count, `s${start}-`, start));
    await server.restart();
    return explain(server, "timeline:bob", { limit: 20 });
  };

  const small = await workAfterPosting(1000, 200);
  const large = await workAfterPosting(0, 1000);

  assert.ok(small.entries_read >= 20 && small.entries_read < 800, JSON.stringify(small));
  assert.deepEqual([large.entries_read, large.store_queries], [small.entries_read, small.store_queries]);
});
