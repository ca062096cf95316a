import assert from "node:assert/strict";
import { test } from "node:test";
import { forbidden, range, serverToken, startServer, UNKNOWN_ID, userToken } from "../support/index.mjs";
import { act, BELL, BY_VERB, countsOf, flagsOf, idsOf, startWith } from "./support.mjs";

async function startWithThree(t, settings) {
  const server = await startWith(t, { ...BY_VERB, ...settings });
  await server.addAll(BELL, [act("a", 1), act("b", 2), act("c", 3)]);
  return { server, ids: idsOf(await server.read(BELL)), flags: async () => flagsOf(await server.read(BELL)) };
}

test("marking does not double a group: it is the same one, read", async (t) => {
  const server = await startServer(t);
  const feed = server.stream(userToken("bob")).feed("notification", "bob");
  await server.add(BELL, act("like", 1));

  const before = await feed.get({ mark_read: true });
  const after = await feed.get();
  assert.deepEqual([countsOf(before), flagsOf(before)], [[1, 1], { "like_2020-01-01": "" }]);
  assert.deepEqual(after.results, [{ ...before.results[0], is_read: true }]);
  assert.deepEqual(countsOf(after), [1, 0]);
});

test("true marks beyond the page, current marks the page, and a list marks its ids", async (t) => {
  const { server, ids, flags } = await startWithThree(t);
  const feed = server.stream().feed("notification", "bob");

  await feed.get({ limit: 1, offset: 1, mark_seen: "current", mark_read: [ids.a, UNKNOWN_ID, "junk", ids.c] });
  assert.deepEqual(await flags(), { c: "read", b: "seen", a: "read" });
  await feed.get({ mark_seen: false, mark_read: false });
  assert.deepEqual(countsOf(await feed.get({ limit: 0 })), [2, 1]);
  await feed.get({ limit: 1, mark_seen: true });
  assert.deepEqual(await flags(), { c: "seen read", b: "seen", a: "seen read" });
  await server.read(BELL, { limit: 0, mark_read: "True" });
  assert.deepEqual(countsOf(await server.read(BELL)), [0, 0]);
});

test("1 and 0 mean true and false, as they do in any other flag", async (t) => {
  const { server } = await startWithThree(t, { read: "any" });
  await server.as(userToken("eve")).read(BELL, { mark_seen: 0 });
  await server.read(BELL, { mark_seen: 1, mark_read: 0 });
  assert.deepEqual(countsOf(await server.read(BELL)), [0, 3]);
});

test("an id works whatever its key holds", async (t) => {
  const server = await startWith(t, { format: "{{ text }}" });
  const texts = ['a,true&b="c"\\', "é".repeat(300), `${"é".repeat(300)}!`, ""];
  await server.addAll(
    BELL,
    texts.map((text, i) => act("v", 9 - i, { text })),
  );

  const groups = (await server.pages(BELL, { limit: 1 })).flatMap((page) => page.results);
  assert.equal(groups[0].group, texts[0]);
  assert.match(groups[1].group, /^é{119}~[\da-f]{16}$/);
  for (const [i, { id }] of groups.entries()) {
    assert.equal((await server.read(BELL, { mark_read: id })).unread, texts.length - i);
  }
  assert.equal((await server.read(BELL)).unread, 0);
});

test("any later member makes a group unread again: new, backdated or brought by a follow", async (t) => {
  const { server, flags } = await startWithThree(t);
  await server.add("user:ann", act("c", 0));
  await server.read(BELL, { mark_seen: true, mark_read: "current" });

  await server.add(BELL, act("a", 9));
  assert.deepEqual(await flags(), { a: "", c: "seen read", b: "seen read" });
  await server.add(BELL, act("b", -9));
  await server.follow(BELL, "user:ann");
  assert.deepEqual(await flags(), { a: "", c: "", b: "" });
});

test("an edit, a removal, a second route or following again leaves a group read", async (t) => {
  const { server, flags } = await startWithThree(t);
  await server.follow(BELL, "user:ann");
  const [, extra] = await server.addAll("user:ann", [act("d", 4), act("a", 5)]);
  await server.read(BELL, { mark_read: true });

  await server.add(BELL, act("b", 2, { edited: true }));
  await server.remove("user:ann", extra.id);
  await server.add("user:ann", act("c", 3));
  await server.unfollow(BELL, "user:ann", { keep_history: true });
  await server.follow(BELL, "user:ann");
  assert.deepEqual(await flags(), { d: "read", c: "read", b: "read", a: "read" });
});

test("under a filter, true marks only the groups that pass it", async (t) => {
  const { server, flags } = await startWithThree(t);
  await server.read(BELL, { verb: "a,c", limit: 1, mark_read: true });
  assert.deepEqual(await flags(), { c: "read", b: "", a: "read" });
});

test("an acknowledged mark survives a crash, and one that changes nothing is not written", async (t) => {
  const { server, ids, flags } = await startWithThree(t);
  await server.read(BELL, { mark_seen: true, mark_read: ids.b });
  await server.kill();
  await server.start();
  assert.deepEqual(await flags(), { c: "seen", b: "seen read", a: "seen" });

  const { change } = await server.status();
  await server.read(BELL, { mark_seen: true, mark_read: [ids.b, UNKNOWN_ID].join() });
  await server.read("notification:nobody", { mark_seen: true });
  assert.equal((await server.status()).change, change);
});

test("only the owner or a server token may mark", async (t) => {
  const { server, ids, flags } = await startWithThree(t, { read: "any" });
  const stranger = server.as(userToken("cy"));
  const readOnly = server.as(serverToken({ resource: "feed", action: "read", feed_id: "notificationbob" }));

  await forbidden(stranger.read(BELL, { mark_seen: true }));
  await forbidden(stranger.read(BELL, { mark_read: ids.c }));
  await stranger.read(BELL, { mark_seen: false });
  await readOnly.read(BELL, { mark_read: ids.a });
  await server.as(userToken("bob")).read(BELL, { mark_seen: ids.b });
  assert.deepEqual(await flags(), { c: "", b: "seen", a: "read" });
});

test("marks mean nothing to other kinds of feed", async (t) => {
  const server = await startServer(t);
  for (const feed of ["user:bob", "timeline_aggregated:bob"]) {
    await server.add(feed, act("a", 1));
    const page = await server.read(feed, { mark_seen: true });
    assert.deepEqual([page.results.length, page.unseen, page.results[0].is_seen], [1, undefined, undefined]);
  }
});

test("pipelined reads see the marks made before them, and no later one", async (t) => {
  const { server, ids } = await startWithThree(t);
  const redis = server.redis();
  await redis.ping();

  const marks = [[], ["MARK_READ", ids.a], [], ["mark_read", ids.b], ["MARK_READ", "true"], []];
  const pages = await Promise.all(marks.map((words) => redis.json("FEED.GET", BELL, ...words)));
  assert.deepEqual(
    pages.map((page) => page.unread),
    [3, 3, 2, 2, 1, 0],
  );
});

test("marks of groups that left the window are pruned, and those within it are kept", async (t) => {
  const server = await startWith(t, { ...BY_VERB, window: 2 });
  const added = [];
  for (const i of range(7)) {
    added.push(await server.add(BELL, act(`v${i}`, i)));
    await server.read(BELL, { limit: 1, mark_read: "current" });
    assert.equal((await server.read(BELL)).unread, 0);
  }

  for (const { id } of added.slice(2)) await server.remove(BELL, id);
  assert.deepEqual(flagsOf(await server.read(BELL)), { v1: "", v0: "" });
});
