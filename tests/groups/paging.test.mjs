import assert from "node:assert/strict";
import { test } from "node:test";
import { act, BELL, BY_VERB, idsOf, keysOf, membersOf, startWith } from "./support.mjs";

/** Groups e to a, of which e and d also have a member below all the others. */
async function startWithFive(t) {
  const server = await startWith(t, BY_VERB);
  const added = await server.addAll(BELL, [act("e", 1), act("d", 2), ...[..."abcde"].map((v, i) => act(v, 10 + i))]);
  const remove = (object) => server.remove(BELL, added.find((activity) => activity.object === object).id);
  return { server, remove, ids: idsOf(await server.read(BELL)) };
}

async function keysAfter(server, page) {
  if (page.next === "") return [];
  const next = await server.get(page.next);
  return [...keysOf(next), ...(await keysAfter(server, next))];
}

test("limit, offset and cursors count groups", async (t) => {
  const { server, ids } = await startWithFive(t);
  const feed = server.stream().feed("notification", "bob");
  const keys = async (query) => keysOf(await feed.get(query)).join("");

  assert.equal(await keys({ limit: 2, offset: 1 }), "dc");
  assert.equal(await keys({ offset: 5 }), "");
  assert.equal(await keys({ id_lt: ids.d }), "cba");
  assert.equal(await keys({ id_lte: ids.d, offset: 1, limit: 2 }), "cb");
  assert.equal(await keys({ id_gt: ids.c }), "ed");
  assert.equal(await keys({ id_gte: ids.b, id_lt: ids.e }), "dcb");
  assert.equal(await keys({ id_gte: ids.c, id_lte: ids.c }), "c");
  assert.equal(await keys({ id_gt: ids.e, id_lt: ids.a }), "");
  assert.equal(await keys({ id_lt: ids.c.slice(0, 36) }), "ba");
  assert.deepEqual((await server.pages(BELL, { limit: 2, offset: 1 })).map(keysOf), [
    ["d", "c"],
    ["b", "a"],
  ]);
});

test("next names the last group, and its query works through the Stream client", async (t) => {
  const { server, ids } = await startWithFive(t);
  const feed = server.stream().feed("notification", "bob");
  const next = new URL((await feed.get({ limit: 2, mark_seen: "current" })).next, server.url);

  assert.equal(next.pathname, "/api/v1.0/feed/notification/bob/");
  assert.equal(next.searchParams.get("id_lt"), ids.d);
  assert.equal(next.searchParams.get("mark_seen"), null);
  assert.deepEqual(keysOf(await feed.get(Object.fromEntries(next.searchParams))), ["c", "b"]);
});

test("a group that rises between pages is still given, with its new member", async (t) => {
  const { server } = await startWithFive(t);
  const first = await server.read(BELL, { limit: 2 });
  await server.addAll(BELL, [act("b", 20), act("d", 21), act("new", 22)]);

  assert.deepEqual(membersOf(await server.get(first.next)), { c: ["c12"], b: ["b20", "b11"] });
  assert.deepEqual(await keysAfter(server, first), ["c", "b", "a"]);
});

test("a group that sinks between pages is not given twice", async (t) => {
  const { server, remove } = await startWithFive(t);
  const first = await server.read(BELL, { limit: 1 });
  await remove("e14");
  const second = await server.get(first.next);
  await remove("d13");
  await remove("c12");
  await server.add(BELL, act("c", 0));

  assert.deepEqual([...keysOf(first), ...keysOf(second), ...(await keysAfter(server, second))], [..."edba"]);
});

test("next outlives the groups that its cursors name", async (t) => {
  const { server, remove, ids } = await startWithFive(t);
  const first = await server.read(BELL, { limit: 3, id_gt: ids.a });
  await remove("c12");
  await remove("a10");
  await server.add(BELL, act("older", 3));
  await server.restart();

  assert.deepEqual(await keysAfter(server, first), ["b"]);
});

test("a bare cursor whose group is gone lies below every group", async (t) => {
  const { server, remove, ids } = await startWithFive(t);
  await remove("c12");

  assert.deepEqual(keysOf(await server.read(BELL, { id_lte: ids.c })), []);
  assert.deepEqual(keysOf(await server.read(BELL, { id_gt: ids.c })), [..."edba"]);
});
