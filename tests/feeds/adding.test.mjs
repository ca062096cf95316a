import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";
import { assertKeys, at, note, notes, objectsOf, range, startServer, UNKNOWN_ID } from "../support/index.mjs";

const ACTIVITY_KEYS = ["actor", "verb", "object", "target", "foreign_id", "time", "id", "origin"];

function microsecondsOfId(id) {
  const [low, middle, high] = id.split("-");
  return (BigInt(`0x${high.slice(1)}${middle}${low}`) - 0x01b21dd213814000n) / 10n;
}

test("an added activity comes back with exactly the API's keys", async (t) => {
  const feed = (await startServer(t)).stream().feed("user", "ann");

  const { duration, ...added } = await feed.addActivity({ actor: "ann", verb: "post", object: "note:1" });
  const page = await feed.get();

  assert.match(duration, /^\d+(\.\d+)?ms$/);
  assertKeys(added, ACTIVITY_KEYS);
  assert.deepEqual(added, { ...added, ...note("note:1"), target: "", foreign_id: "", origin: null });
  assert.match(added.time, /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}$/);
  assertKeys(page, ["results", "next", "duration"]);
  assert.deepEqual(page.results, [added]);
  assert.equal(page.next, "");
});

test("an id is a lowercase version-1 UUID of the activity's time, whatever the caller sends", async (t) => {
  const feed = (await startServer(t)).stream().feed("user", "ann");

  const added = await feed.addActivity(
    note("a", { time: "2021-05-26T14:23:33.918391", id: UNKNOWN_ID, origin: "x:y" }),
  );

  assert.match(added.id, /^[0-9a-f]{8}-[0-9a-f]{4}-1[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/);
  assert.equal(microsecondsOfId(added.id), 1622039013918391n);
  assert.equal(added.origin, null);
});

test("times in any accepted form come back in UTC with six decimals", async (t) => {
  const feed = (await startServer(t)).stream().feed("user", "ann");

  for (const [time, expected] of [
    ["2021-05-26T14:23:33", "2021-05-26T14:23:33.000000"],
    ["2021-05-26T14:23:33.5Z", "2021-05-26T14:23:33.500000"],
    ["2021-01-01T02:00:00.000001+05:00", "2020-12-31T21:00:00.000001"],
    ["1969-07-20T20:17:40.25", "1969-07-20T20:17:40.250000"],
    [new Date(Date.UTC(2022, 1, 3, 4, 5, 6, 7)), "2022-02-03T04:05:06.007000"],
  ]) {
    assert.equal((await feed.addActivity(note("a", { time }))).time, expected);
  }
});

test("numbers in built-in fields become strings", async (t) => {
  const feed = (await startServer(t)).stream().feed("user", "ann");

  const added = await feed.addActivity({ actor: 1, verb: 2, object: 3, foreign_id: 4 });

  assert.deepEqual([added.actor, added.verb, added.object, added.foreign_id], ["1", "2", "3", "4"]);
});

test("custom fields come back unchanged, also after a restart", async (t) => {
  const server = await startServer(t);
  const custom = {
    text: 'quotes " \\ \n \u0001 </script> é 日本語 🙂',
    'odd "key"': true,
    numbers: [0, -1, 0.1, 9.3, 1727000000.123456, 1e300, Number.MAX_SAFE_INTEGER],
    nested: { empty: {}, none: [], deep: [{ nothing: null, origin: "mine", id: 5 }] },
  };

  const { duration, ...added } = await server.stream().feed("user", "ann").addActivity(note("a", custom));
  await server.restart();

  assertKeys(added, [...ACTIVITY_KEYS, ...Object.keys(custom)]);
  assert.deepEqual(added, { ...added, ...custom });
  assert.deepEqual((await server.read("user:ann")).results, [added]);
});

test("a custom field named duration survives in the feed", async (t) => {
  const server = await startServer(t);

  const { text } = await server.request("POST", "feed/user/ann/", { body: note("run", { duration: 50 }) });

  assert.equal(text.match(/"duration"/g).length, 1, `a repeated key in ${text}`);
  assert.equal((await server.read("user:ann")).results[0].duration, 50);
});

test("a batch is answered in request order, and its later items sort as newer", async (t) => {
  const feed = (await startServer(t)).stream().feed("user", "ann");
  const objects = range(30, String);

  const reply = await feed.addActivities(objects.map((object) => note(object)));

  assertKeys(reply, ["activities", "duration"]);
  assert.deepEqual(objectsOf({ results: reply.activities }), objects);
  assert.deepEqual((await feed.get({ limit: 30 })).results, reply.activities.reverse());
});

test("the same foreign id and time overwrite, and any other pair is distinct", async (t) => {
  const feed = (await startServer(t)).stream().feed("user", "ann");

  const first = await feed.addActivity(note("first", { foreign_id: "a", time: at(1), old: true }));
  const second = await feed.addActivity(note("second", { foreign_id: "a", time: "2020-01-01T01:00:01+01:00" }));
  await feed.addActivity(note("other id", { foreign_id: "b", time: at(1) }));
  await feed.addActivity(note("other time", { foreign_id: "a", time: at(2) }));
  const page = await feed.get();

  assert.equal(second.id, first.id);
  assert.deepEqual(objectsOf(page).sort(), ["other id", "other time", "second"]);
  assert.ok(page.results.every((activity) => !("old" in activity)));
});

test("without a foreign id, the same time and content are one activity", async (t) => {
  const feed = (await startServer(t)).stream().feed("user", "ann");

  await feed.addActivity(note("same", { time: at(1), a: 1, b: 2 }));
  await feed.addActivity(note("same", { b: 2, a: 1, time: at(1) }));
  await feed.addActivity(note("different", { time: at(1), a: 1, b: 2 }));

  assert.deepEqual(objectsOf(await feed.get()).sort(), ["different", "same"]);
});

test("concurrent identical posts with no time stay distinct", async (t) => {
  const server = await startServer(t);

  await Promise.all(range(40, () => server.add("user:ann", note("again"))));

  assert.equal((await server.objects("user:ann", { limit: 100 })).length, 40);
});

test("a feed's id may be in any script", async (t) => {
  const server = await startServer(t);
  await server.follow("timeline:日本", "user:café-1");

  await server.addAll("user:café-1", notes(2));
  const pages = await server.pages("timeline:日本", { limit: 1 });

  assert.deepEqual(pages.map(objectsOf), [["n1"], ["n0"]]);
  assert.equal(pages[0].results[0].origin, "user:café-1");
});

test("activities are fetched by id or by foreign id and time, less the unknown ones", async (t) => {
  const client = (await startServer(t)).stream();
  const { activities } = await client.feed("user", "ann").addActivities(notes(3));
  const [first, , third] = activities;

  const byId = await client.getActivities({ ids: [first.id, UNKNOWN_ID, randomUUID(), third.id] });
  const byPair = await client.getActivities({ foreignIDTimes: [first, { foreign_id: "n1", time: at(99) }, third] });
  const enriched = await client.getActivities({ ids: [first.id], enrich: true });

  assertKeys(byId, ["results", "duration"]);
  assert.deepEqual(byId.results, [first, third]);
  assert.deepEqual(byPair.results, [first, third]);
  assert.deepEqual(enriched.results, [first]);
});
