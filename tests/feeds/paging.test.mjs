import assert from "node:assert/strict";
import { test } from "node:test";
import { KEY, note, noteAt, notes, objectsOf, range, startServer } from "../support/index.mjs";

/** user:ann holds n0, the oldest, and onwards; timeline:bob follows it. `ids[i]` belongs to ni. */
async function startWithNotes(t, count) {
  const server = await startServer(t);
  await server.follow("timeline:bob", "user:ann");
  const ids = (await server.addAll("user:ann", notes(count))).map((activity) => activity.id);
  return { server, ids, feed: server.stream().feed("timeline", "bob") };
}

test("a page holds 25 unless told otherwise, and at most 1000", async (t) => {
  const { server, feed } = await startWithNotes(t, 1000);
  await server.add("user:ann", note("newest"));

  const clamped = await feed.get({ limit: 5000 });

  assert.equal((await feed.get()).results.length, 25);
  assert.equal(clamped.results.length, 1000);
  assert.deepEqual(objectsOf(await server.get(clamped.next)), ["n0"]);
});

test("cursors, offset and limit combine, newest first", async (t) => {
  const { feed, ids } = await startWithNotes(t, 6);

  for (const [query, expected] of [
    [{ limit: 2, offset: 1 }, "n4 n3"],
    [{ offset: 6 }, ""],
    [{ id_lt: ids[2] }, "n1 n0"],
    [{ id_lte: ids[2] }, "n2 n1 n0"],
    [{ id_gt: ids[3] }, "n5 n4"],
    [{ id_gte: ids[3] }, "n5 n4 n3"],
    [{ id_gt: ids[0], limit: 2 }, "n5 n4"],
    [{ id_gt: ids[1], id_lt: ids[4] }, "n3 n2"],
    [{ id_lte: ids[4], id_lt: ids[2] }, "n1 n0"],
    [{ id_gt: ids[4], id_lt: ids[1] }, ""],
    [{ id_lt: ids[4], offset: 1, limit: 2 }, "n2 n1"],
  ]) {
    assert.equal(objectsOf(await feed.get(query)).join(" "), expected, JSON.stringify(query));
  }
  assert.deepEqual(objectsOf(await feed.getActivityDetail(ids[3])), ["n3"]);
});

test("next is a relative URL with the key, a cursor and the limit", async (t) => {
  const { feed, ids } = await startWithNotes(t, 5);

  for (const [enrich, expectedPath] of [
    [false, "/api/v1.0/feed/timeline/bob/"],
    [true, "/api/v1.0/enrich/feed/timeline/bob/"],
  ]) {
    const [path, query, ...rest] = (await feed.get({ limit: 2, offset: 1, enrich })).next.split("?");

    assert.deepEqual([path, rest], [expectedPath, []]);
    assert.deepEqual(Object.fromEntries(new URLSearchParams(query)), { api_key: KEY, id_lt: ids[2], limit: "2" });
  }
});

test("next is empty on the last page, even a full one", async (t) => {
  const { server } = await startWithNotes(t, 4);

  const pages = await server.pages("timeline:bob", { limit: 2 });

  assert.deepEqual(pages.map(objectsOf), [
    ["n3", "n2"],
    ["n1", "n0"],
  ]);
});

test("a cursor outlives the activity that it names", async (t) => {
  const { server, feed, ids } = await startWithNotes(t, 4);
  const { next } = await feed.get({ limit: 2 });

  await server.remove("user:ann", ids[2]);
  await server.add("user:ann", note("newer"));

  assert.deepEqual(objectsOf(await server.get(next)), ["n1", "n0"]);
});

test("paging through activities of one time gives each once", async (t) => {
  const server = await startServer(t);
  for (const name of ["ann", "cy"]) {
    await server.follow("timeline:bob", `user:${name}`);
    await server.addAll(
      `user:${name}`,
      range(10, (i) => noteAt(`${name}${i}`, 1)),
    );
  }

  const paged = (await server.pages("timeline:bob", { limit: 3 })).flatMap(objectsOf);

  assert.equal(new Set(paged).size, 20);
  assert.deepEqual(paged, await server.objects("timeline:bob"));
});

test("catching up with id_gt and next gives all that is newer, once each", async (t) => {
  const { server, ids } = await startWithNotes(t, 5);
  const missed = notes(30, "missed", 100);
  await server.addAll("user:ann", missed);

  const pages = await server.pages("timeline:bob", { id_gt: ids[4], limit: 20 });

  assert.deepEqual(pages.flatMap(objectsOf), objectsOf({ results: missed }).reverse());
});

test("an old post that arrives today sorts by its own time", async (t) => {
  const { server } = await startWithNotes(t, 2);
  await server.objects("timeline:bob");

  await server.add("user:ann", noteAt("last year", -365 * 86400));
  await server.add("user:ann", noteAt("between", 0.5));

  assert.deepEqual(await server.objects("timeline:bob"), ["n1", "between", "n0", "last year"]);
});

test("verb= keeps only those verbs, on every page", async (t) => {
  const server = await startServer(t);
  await server.addAll(
    "user:ann",
    range(9, (i) => noteAt(`n${i}`, i, { verb: ["post", "like", "a&b c"][i % 3] })),
  );

  const pages = await server.pages("user:ann", { verb: "like,a&b c", limit: 4 });

  assert.deepEqual(pages.map(objectsOf), [
    ["n8", "n7", "n5", "n4"],
    ["n2", "n1"],
  ]);
  assert.deepEqual(await server.objects("user:ann", { verb: "like", offset: 1 }), ["n4", "n1"]);
  assert.deepEqual(await server.objects("user:ann", { verb: "lik" }), []);
});

test("a long run of filtered-out entries is never mistaken for the end", async (t) => {
  const { server } = await startWithNotes(t, 1);
  await server.add("user:ann", noteAt("wanted", -1, { verb: "like" }));
  for (const batch of range(12)) await server.addAll("user:ann", notes(1000, `b${batch}-`, 1 + batch * 1000));

  const pages = await server.pages("timeline:bob", { verb: "like", limit: 20 });

  assert.deepEqual(pages.flatMap(objectsOf), ["wanted"]);
});
