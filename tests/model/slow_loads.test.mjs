// Writes that commit while a read is still loading from the store must not be lost to the cache that it fills.
// Each test makes the load long, since in the random histories it is seldom long enough to be overtaken.
import assert from "node:assert/strict";
import { test } from "node:test";
import { note, noteAt, objectsOf, range, startServer } from "../support/index.mjs";

const ROUNDS = 12;

/** timeline:bob follows thousands of quiet feeds. Each change to his follows makes the next read load them all. */
async function startWithManyFollows(t) {
  const server = await startServer(t);
  await server.post(
    "follow_many/",
    range(2500, (i) => ({ source: "timeline:bob", target: `user:quiet${i}` })),
  );
  await server.post(
    "follow_many/",
    range(2000, (i) => ({ source: "timeline:bob", target: `user:still${i}` })),
  );
  return { server, reader: server.redis(), writer: server.redis() };
}

test("a follow that overtakes the load of its feed takes effect", async (t) => {
  const { server, reader, writer } = await startWithManyFollows(t);

  for (const round of range(ROUNDS)) {
    await server.add(`user:new${round}`, note(`n${round}`));
    await server.unfollow("timeline:bob", `user:quiet${round}`);

    await Promise.all([
      reader.json("FEED.GET", "timeline:bob"),
      writer.json("FEED.FOLLOW", "timeline:bob", `user:new${round}`),
    ]);

    assert.deepEqual(await server.objects("timeline:bob", { limit: 1 }), [`n${round}`]);
  }
});

test("a post and a removal that overtake the load of a follower's feed show in it", async (t) => {
  const { server, reader, writer } = await startWithManyFollows(t);
  let previous = await server.add("user:still0", note("first"));

  for (const round of range(ROUNDS)) {
    await server.unfollow("timeline:bob", `user:quiet${round}`);

    [, previous] = await Promise.all([
      reader.json("FEED.GET", "timeline:bob"),
      writer.json("FEED.ADD", `user:still${round + 1}`, note(`n${round}`)),
      writer.json("FEED.REMOVE", `user:still${round}`, previous.id),
    ]);

    assert.deepEqual(objectsOf(await reader.json("FEED.GET", "timeline:bob")), [`n${round}`]);
  }
});

test("an edit that overtakes the load of its activity is not undone by it", async (t) => {
  const server = await startServer(t);
  const bulky = (i) => noteAt(`bulk${i}`, i, { text: "x".repeat(60_000) });
  for (const batch of range(5))
    await server.addAll(
      "user:ann",
      range(30, (i) => bulky(batch * 30 + i)),
    );
  const { id } = await server.add("user:ann", note("edited"));

  for (const round of range(ROUNDS / 2)) {
    await server.restart();
    const [reader, writer] = [server.redis(), server.redis()];
    await Promise.all([reader.ping(), writer.ping()]);

    // No verb matches, so the read loads every activity and returns none.
    const read = reader.json("FEED.GET", "user:ann", "VERB", "none", "LIMIT", 200);
    for (const edit of range(round + 1)) await writer.json("ACTIVITY.PATCH", { id, set: { edit: `${round}.${edit}` } });
    await read;

    const [shown] = (await server.read("user:ann", { limit: 1 })).results;
    assert.equal(shown.edit, `${round}.${round}`);
  }
});
