import assert from "node:assert/strict";
import { test } from "node:test";
import { addFollowers, costOf, lookUp, patch, post, startExample } from "../scripts/support.mjs";
import { notes, range, refused } from "../support/index.mjs";

const start = (t, env) => startExample(t, "follower_feed", env);

test("only each author's last N posts reach followers", async (t) => {
  const server = await start(t, { FOLLOWERS_SEE_LAST: "5" });
  for (const author of ["ann", "cy"]) await server.follow("timeline:bob", `user:${author}`);
  await server.addAll("user:cy", notes(1, "old"));
  await server.addAll("user:ann", notes(8, "n", 1));
  assert.deepEqual(await server.objects("timeline:bob"), ["n7", "n6", "n5", "n4", "n3", "old0"]);
  assert.equal((await server.objects("user:ann")).length, 8);
});

test("posts can be capped per author and in all", async (t) => {
  const server = await start(t, { MAX_POSTS_PER_AUTHOR: "2", MAX_POSTS: "3" });
  for (const object of ["a", "b"]) await post(server, "ann", object);
  await refused(post(server, "ann", "c"), { status: 429, detail: /2 posts by one author/ });
  await post(server, "bob", "d");
  await refused(post(server, "bob", "e"), { status: 429, detail: /3 posts in all/ });
});

test("follows can be capped, and followers are not", async (t) => {
  const server = await start(t, { MAX_FOLLOWS: "2" });
  for (const author of ["ann", "cy"]) await server.follow("timeline:bob", `user:${author}`);
  await refused(server.follow("timeline:bob", "user:dee"), { detail: /at most 2/ });
  await addFollowers(server, "user:ann", 10);
  assert.equal((await server.followers("user:ann")).length, 11);
});

test("what a follow brings along can be capped", async (t) => {
  const server = await start(t, { MAX_HISTORY: "2" });
  await server.addAll("user:ann", notes(5));
  await server.follow("timeline:bob", "user:ann");
  assert.deepEqual(await server.objects("timeline:bob"), ["n4", "n3"]);
});

test("with no limit, an author's size does not change what a follow, a post or an unfollow costs", async (t) => {
  const server = await start(t);
  const costs = [];
  for (const [author, followers, batches] of [["small", 5, 1], ["star", 20_000, 10]]) {
    const [feed, reader] = [`user:${author}`, `timeline:${author}-reader`];
    await addFollowers(server, feed, followers, author);
    for (const batch of range(batches)) await server.addAll(feed, notes(500, `${author}${batch}-`, batch * 500));

    const follow = await costOf(server, () => server.follow(reader, feed));
    const add = await costOf(server, () => post(server, author, "latest"));
    assert.equal((await server.objects(reader, { limit: 1000 })).length, 101);
    const unfollow = await costOf(server, () => server.unfollow(reader, feed));
    assert.deepEqual(await server.objects(reader), []);
    costs.push([follow, add, unfollow].map(({ rows, queries, pushes }) => ({ rows, queries, pushes })));
  }
  assert.deepEqual(costs[1], costs[0]);
  assert.ok(costs[0].every(({ rows }) => rows > 0));
});

test("an edit shows everywhere at once, and a delete removes the post everywhere", async (t) => {
  const server = await start(t);
  await addFollowers(server, "user:ann", 3);
  const added = await post(server, "ann", "p", { text: "draft" });
  const texts = async () => {
    const feeds = ["user:ann", ...range(3, (i) => `timeline:fan${i}`)];
    const pages = await Promise.all(feeds.map((feed) => server.read(feed)));
    return pages.flatMap(({ results }) => results.map(({ text }) => text));
  };
  assert.deepEqual(await texts(), range(4, () => "draft"));
  await patch(server, added, { text: "final" });
  assert.deepEqual(await texts(), range(4, () => "final"));
  assert.equal((await lookUp(server, added))[0].text, "final");
  await server.remove("user:ann", added.id);
  assert.deepEqual(await texts(), []);
});

test("a page comes with its authors joined in, and a changed profile shows at once", async (t) => {
  const server = await start(t);
  const names = async () => (await server.get("enrich/feed/timeline/bob/")).results.map(({ actor }) => actor.data.name);
  for (const [id, name] of [["ann", "Ann"], ["cy", "Cy"]]) {
    await server.post("user/", { id, data: { name } });
    await server.follow("timeline:bob", `user:${id}`);
    await post(server, id, "p");
  }
  assert.deepEqual(await names(), ["Cy", "Ann"]);
  await server.call("PUT", "user/ann/", { body: { data: { name: "Annie" } } });
  assert.deepEqual(await names(), ["Cy", "Annie"]);
});

test("a push to many inboxes is never seen half done, and a crash does not lose it", async (t) => {
  const FOLLOWERS = 3000;
  const server = await start(t);
  await addFollowers(server, "user:ann", FOLLOWERS);
  const timelines = async () => {
    const redis = server.redis();
    const pages = await Promise.all(range(FOLLOWERS, (i) => redis.json("FEED.GET", `timeline:fan${i}`)));
    return [...new Set(pages.map(({ results }) => results.map(({ object }) => object).join()))];
  };
  assert.deepEqual(await timelines(), [""]);
  await post(server, "ann", "first");
  assert.deepEqual(await timelines(), ["first"]);
  assert.equal((await server.status()).pushes, FOLLOWERS);

  await post(server, "ann", "second");
  await server.kill();
  await server.start();
  assert.deepEqual(await timelines(), ["second,first"]);
});
