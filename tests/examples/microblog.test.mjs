import assert from "node:assert/strict";
import { test } from "node:test";
import { asUser, costOf, hookReport, post, startExample } from "../scripts/support.mjs";
import { note, notes, objectsOf, range, refused, timeOf } from "../support/index.mjs";

const DAY = 86_400_000;

test("a post fills its readers' inboxes, so that a read asks the store nothing", async (t) => {
  const server = await startExample(t, "microblog");
  for (const reader of ["bob", "cy"]) {
    await server.follow(`timeline:${reader}`, "user:ann");
    await server.read(`timeline:${reader}`);
  }
  const { pushes } = await costOf(server, async () => {
    await post(server, "ann", "hello");
    await server.read("timeline:cy");
  });
  const page = await server.read("timeline:bob", { explain: true });

  assert.equal(pushes, 2);
  assert.deepEqual(objectsOf(page), ["hello"]);
  assert.deepEqual([page.explain.served_from, page.explain.store_queries], ["memory", 0]);
});

test("a reader's own posts are always there, and a new follow shows only what comes afterwards", async (t) => {
  const server = await startExample(t, "microblog");
  const bob = asUser(server, "bob");
  await post(bob, "bob", "mine");
  await post(server, "ann", "before");
  await bob.follow("timeline:bob", "user:ann");
  await post(server, "ann", "after");
  assert.deepEqual(await bob.objects("timeline:bob"), ["after", "mine"]);
});

test("a post that comes by a tag, a group and a search shows once, and stays while any route does", async (t) => {
  const server = await startExample(t, "microblog");
  const bob = asUser(server, "bob");
  const routes = ["group:cycling", "search:mont_ventoux", "tag:vélo"];
  await server.follow("timeline:ann", "group:cycling");
  for (const route of routes) await bob.follow("timeline:bob", route);
  await post(asUser(server, "ann"), "ann", "climb", { text: "Up Mont Ventoux! #Vélo !cycling" });

  for (const route of routes) {
    const { results } = await bob.read("timeline:bob");
    assert.deepEqual(results.map(({ object, origin }) => [object, origin]), [["climb", route]]);
    await bob.unfollow("timeline:bob", route);
  }
  assert.deepEqual(await bob.objects("timeline:bob"), []);
});

test("matching happens once, when the post is made", async (t) => {
  const server = await startExample(t, "microblog");
  await server.follow("timeline:bob", "search:rain");
  await post(server, "ann", "forecast", { text: "Rain, then snow" });
  await server.follow("timeline:cy", "search:snow");

  assert.deepEqual(await server.objects("timeline:bob"), ["forecast"]);
  assert.deepEqual(await server.objects("search:snow"), []);
  assert.equal((await hookReport(server, "search_terms", "on_activity")).calls, 1);
});

async function fillTimeline(server, activities) {
  await server.follow("timeline:bob", "user:ann");
  await server.read("timeline:bob");
  await server.addAll("user:ann", activities);
}

test("an inbox slides over ten pages, and older ones are merged again from the store", async (t) => {
  const server = await startExample(t, "microblog");
  await fillTimeline(server, notes(600));
  const pages = await server.pages("timeline:bob", { limit: 25, explain: true });

  assert.deepEqual(pages.flatMap(objectsOf), range(600, (i) => `n${599 - i}`));
  assert.ok(pages[0].explain.inbox_entries < 300, JSON.stringify(pages[0].explain));
  assert.deepEqual(pages.slice(0, 9).map(({ explain }) => explain.served_from), range(9, () => "memory"));
  assert.equal(pages.at(-1).explain.served_from, "store");
});

test("the operator may refuse pages past a depth", async (t) => {
  const server = await startExample(t, "microblog", { TIMELINE_DEPTH: "250" });
  await fillTimeline(server, notes(300));
  const tenth = await server.read("timeline:bob", { limit: 25, offset: 225 });
  assert.equal(tenth.results.length, 25);
  await refused(server.get(tenth.next), { detail: /past the depth of timeline feeds, which is 250/ });
});

test("or past an age", async (t) => {
  const server = await startExample(t, "microblog", { TIMELINE_MAX_AGE: "30d" });
  const aged = (days) => note(`${days} days old`, { time: timeOf(Date.now() - days * DAY) });
  await fillTimeline(server, [aged(40), aged(20)]);
  const page = await server.read("timeline:bob");
  assert.deepEqual(objectsOf(page), ["20 days old"]);
  await refused(server.get(page.next), { detail: /past the max_age of timeline feeds, which is 30 days/ });
});
