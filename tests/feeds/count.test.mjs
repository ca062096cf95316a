import assert from "node:assert/strict";
import test from "node:test";
import { at, FEEDS, forbidden, note, notes, objectsOf, range, startServer, userToken } from "../support/index.mjs";

const countOf = async (api, feed, query) => {
  const { count, exact } = await api.get(`feed/${feed.replace(":", "/")}/count/`, query);
  return [count, exact];
};

test("a feed's count is what its reader can list, however deep", async (t) => {
  const server = await startServer(t);
  for (const source of ["user:ann", "user:cy"]) await server.follow("timeline:bob", source);
  for (let i = 0; i < 6; i++) await server.addAll("user:ann", notes(1000, "n", i * 1000));
  await server.add("user:cy", note("oldest", { actor: "cy", time: at(-1), to: ["user:ann"] }));

  assert.deepEqual(await countOf(server, "timeline:bob"), [6001, true]);
  assert.equal((await server.pages("timeline:bob", { limit: 1000 })).flatMap(objectsOf).length, 6001);
  assert.deepEqual(await countOf(server, "timeline:bob", { max: 6001 }), [6001, true]);
  assert.deepEqual(await countOf(server, "timeline:bob", { max: 99 }), [99, false]);
  assert.deepEqual(await countOf(server, "timeline:nobody"), [0, true]);
  assert.equal((await server.redis().json("FEED.COUNT", "user:cy")).count, 1);

  await server.post("user/bob/blocks/", { target: "ann" });
  assert.deepEqual(await countOf(server.as(userToken("bob")), "timeline:bob"), [1, true]);
  await forbidden(countOf(server.as(userToken("eve")), "timeline:bob"));
});

test("a count stops at the group's depth", async (t) => {
  const server = await startServer(t, { config: { feeds: { user: { ...FEEDS.user, depth: 7 } } } });
  await server.addAll("user:ann", notes(20));
  assert.deepEqual(await countOf(server, "user:ann"), [7, true]);
});

test("a foreign id alone finds its activities, newest first", async (t) => {
  const server = await startServer(t);
  await server.addAll("timeline:ann", range(3, (i) => note(`v${i}`, { foreign_id: "post:1", time: at(i) })));
  await server.add("user:ann", note("other", { foreign_id: "post:2" }));
  const find = async (api) => objectsOf(await api.get("activities/", { foreign_ids: "post:1,unknown,post:2" }));

  assert.deepEqual(await find(server), ["v2", "v1", "v0", "other"]);
  assert.deepEqual(await find(server.as(userToken("eve"))), ["other"]);
});
