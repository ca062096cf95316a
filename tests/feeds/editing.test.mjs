import assert from "node:assert/strict";
import { test } from "node:test";
import { assertKeys, at, note, noteAt, range, refused, startServer, UNKNOWN_ID } from "../support/index.mjs";

/** An activity of user:ann that timeline:bob has already read, so that an edit has caches to get past. */
async function startWithActivity(t, fields) {
  const server = await startServer(t);
  await server.follow("timeline:bob", "user:ann");
  const { duration, ...activity } = await server.add("user:ann", noteAt("a", 1, fields));
  const current = async () => ({ ...(await server.read("timeline:bob")).results[0], origin: null });
  assert.deepEqual(await current(), activity);
  return { server, client: server.stream(), activity, current };
}

test("a full update keeps the id, drops omitted fields and shows in followers' feeds", async (t) => {
  const { client, activity, current } = await startWithActivity(t, { old: 1, to: ["user:cy"] });
  const { old, ...echoed } = activity;

  const reply = await client.updateActivity({ ...echoed, verb: "edit", fresh: 2 });

  assertKeys(reply, ["duration"]);
  assert.deepEqual(await current(), { ...echoed, verb: "edit", fresh: 2 });
});

test("a full update ignores `to`", async (t) => {
  const { server, client, current } = await startWithActivity(t, { to: ["user:cy"] });

  await client.updateActivity(noteAt("a", 1, { to: ["user:di"] }));

  assert.deepEqual((await current()).to, ["user:cy"]);
  assert.deepEqual(await server.objects("user:cy"), ["a"]);
  assert.deepEqual(await server.objects("user:di"), []);
});

test("a full update of an unknown pair is no error, and the rest of the batch applies", async (t) => {
  const { server, client, current } = await startWithActivity(t);

  await client.updateActivities([noteAt("unknown", 2), noteAt("a", 1, { fresh: true })]);

  assert.equal((await current()).fresh, true);
  assert.deepEqual(await server.objects("user:ann"), ["a"]);
});

test("a full update needs a foreign id and a time", async (t) => {
  const { client } = await startWithActivity(t);

  await refused(client.updateActivity(note("a", { time: at(1) })), { field: "foreign_id" });
  await refused(client.updateActivity(note("a", { foreign_id: "a" })), { field: "time" });
  await refused(client.updateActivity(note("a", { foreign_id: "a", time: "noon" })), { field: "time" });
});

test("a partial update sets and unsets paths and leaves their siblings", async (t) => {
  const { client, activity, current } = await startWithActivity(t, { shop: { a: 1, b: 2, c: 3 }, gone: 1 });
  const { gone, ...kept } = activity;
  const expected = { ...kept, shop: { a: [10], c: 3, d: 4 }, fresh: { x: 1 } };

  const { duration, ...updated } = await client.activityPartialUpdate({
    id: activity.id,
    set: { "shop.a": [10], "shop.d": 4, fresh: { x: 1 } },
    unset: ["shop.b", "gone"],
  });

  assert.deepEqual(updated, expected);
  assert.deepEqual(await current(), expected);
});

test("a batch of changes finds activities by id or by foreign id and time", async (t) => {
  const { server, client, activity } = await startWithActivity(t);
  await server.add("user:ann", noteAt("b", 2));

  const reply = await client.activitiesPartialUpdate([
    { foreign_id: "b", time: at(2), set: { n: 2 }, unset: [] },
    { id: activity.id, set: { n: 1 } },
  ]);

  assertKeys(reply, ["activities", "duration"]);
  assert.deepEqual(
    reply.activities.map(({ n }) => n),
    [2, 1],
  );
  assert.deepEqual((await server.read("user:ann")).results, reply.activities);
});

test("two changes to one activity in a batch both apply", async (t) => {
  const { client, activity, current } = await startWithActivity(t);

  await client.activitiesPartialUpdate([
    { id: activity.id, set: { x: 1 } },
    { id: activity.id, set: { y: 2 } },
  ]);

  assert.deepEqual(await current(), { ...activity, x: 1, y: 2 });
});

test("a single change as the whole body is answered with the activity", async (t) => {
  const { server, activity } = await startWithActivity(t);

  const { duration, ...updated } = await server.post("activity/", { id: activity.id, set: { n: 1 }, unset: null });

  assert.deepEqual(updated, { ...activity, n: 1 });
});

test("a partial update that cannot apply whole changes nothing", async (t) => {
  const { client, activity, current } = await startWithActivity(t, { shop: { a: 1 }, count: 1 });
  const { id } = activity;

  for (const [change, detail] of [
    [{ set: { fine: 1, actor: "eve" } }, /actor/],
    [{ set: { to: ["user:cy"] } }, /to/],
    [{ unset: ["time"] }, /time/],
    [{ set: { fine: 1, "missing.a": 1 } }, /missing/],
    [{ set: { "count.a": 1 } }, /count/],
    [{ set: { shop: {}, "shop.a": 2 } }, /shop/],
    [{ set: { "shop.a": 2 }, unset: ["shop"] }, /shop/],
    [{ set: { count: 2 }, unset: ["count"] }, /count/],
  ]) {
    await refused(client.activityPartialUpdate({ id, ...change }), { code: 4, detail });
  }
  const withUnknown = [
    { id, set: { fine: 1 } },
    { id: UNKNOWN_ID, set: { fine: 1 } },
  ];
  await refused(client.activitiesPartialUpdate(withUnknown), { status: 404, code: 16 });

  assert.deepEqual(await current(), activity);
});

test("partial updates cannot grow an activity past the limits of an add", async (t) => {
  const { client, activity, current } = await startWithActivity(t, { first: "x".repeat(100_000) });

  await refused(client.activityPartialUpdate({ id: activity.id, set: { second: "x".repeat(100_000) } }));

  assert.deepEqual(await current(), activity);
});

test("concurrent partial updates of one activity lose nothing", async (t) => {
  const { client, activity, current } = await startWithActivity(t, { votes: {} });

  await Promise.all(range(50, (i) => client.activityPartialUpdate({ id: activity.id, set: { [`votes.u${i}`]: i } })));

  assert.deepEqual((await current()).votes, Object.fromEntries(range(50, (i) => [`u${i}`, i])));
});

test("concurrent edits of one activity cost the store no more than the same edits in a row", async (t) => {
  const server = await startServer(t);
  const { id } = await server.add("user:ann", note("a"));
  const patch = (i) => server.post("activity/", { id, set: { [`field${i}`]: i } });
  const queriesOf = async (work) => {
    const before = (await server.status()).store_queries;
    await work();
    return (await server.status()).store_queries - before;
  };

  const alone = await queriesOf(() => patch(0));
  assert.ok(alone > 0);
  assert.equal(await queriesOf(() => Promise.all(range(50, patch))), 50 * alone);
});
