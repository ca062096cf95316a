import assert from "node:assert/strict";
import { test } from "node:test";
import { FEEDS, note, objectsOf, range, startServer, timeOf } from "../support/index.mjs";

const HOUR = 3_600_000;

const startPopular = (t, options = {}) => startServer(t, { config: { feeds: FEEDS, scripts: [["popular", options]] } });
const aged = (object, hours, fields) => note(object, { time: timeOf(Date.now() - hours * HOUR), ...fields });
const pointsOf = (page) => Object.fromEntries(page.results.map((one) => [one.object, one.score_vars.points]));

test("popular weighs reactions against age, and follows each new or deleted one", async (t) => {
  const server = await startPopular(t);
  const client = server.stream();
  const feed = client.feed("user", "ann");
  const react = (kind, activity, userId) => client.reactions.add(kind, activity.id, {}, { userId });
  const read = (options) => feed.get({ ranking: "popular", withScoreVars: true, ...options });
  const [old, , liked] = await server.addAll("user:ann", [aged("old", 96), aged("new", 0), aged("liked", 12)]);
  assert.deepEqual(objectsOf(await read()), ["new", "liked", "old"]);

  const like = await react("like", liked, "bob");
  for (const user of ["bob", "cy"]) await react("comment", old, user);
  const page = await read({ withReactionCounts: true });
  assert.deepEqual(objectsOf(page), ["liked", "new", "old"]);
  assert.deepEqual(pointsOf(page), { liked: 1, new: 0, old: 4 });
  assert.deepEqual(page.results[0].reaction_counts, { like: 1 });
  assert.deepEqual(objectsOf(await read({ rankingVars: { half_life: "52w" } })), ["old", "liked", "new"]);

  await client.reactions.delete(like.id);
  assert.deepEqual(objectsOf(await read()), ["new", "liked", "old"]);
});

test("popular takes weights and a field of the application's own", async (t) => {
  const server = await startPopular(t, { weights: { flag: -5 }, field: "views" });
  const [flagged] = await server.addAll("user:ann", [aged("a", 1, { views: 7 }), aged("b", 2, { views: "many" })]);
  await server.stream().reactions.add("flag", flagged.id, {}, { userId: "bob" });

  const page = await server.read("user:ann", { ranking: "popular", withScoreVars: true });
  assert.deepEqual(pointsOf(page), { a: 2, b: 0 });
});

test("the counts of a whole window take one query, and then none", async (t) => {
  const server = await startPopular(t);
  const queries = async (query) => (await server.read("user:ann", { explain: true, ...query })).explain.store_queries;
  await server.addAll(
    "user:ann",
    range(300, (i) => aged(`n${i}`, i)),
  );
  await queries({ limit: 1000 });

  assert.deepEqual([await queries({ ranking: "popular" }), await queries({ ranking: "popular" })], [1, 0]);
});
