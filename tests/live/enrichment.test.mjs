import assert from "node:assert/strict";
import test from "node:test";
import { note, range, startServer, userToken } from "../support/index.mjs";
import { heard, listen } from "./listeners.mjs";

test("references are resolved, and there are no reaction keys", async (t) => {
  const server = await startServer(t);
  await server.post("user/", { id: "ann", data: { name: "Ann" } });
  await server.post("collections/film/", { id: "1", data: { title: "Tides" } });
  const stream = await listen(server, "user:ann", { token: userToken("bob") });
  await server.add("user:ann", note("SO:film:1", { actor: "SU:ann" }));

  const [shown] = (await server.get("enrich/feed/user/ann/")).results;
  assert.deepEqual([shown.actor.data.name, shown.object.data.title], ["Ann", "Tides"]);
  assert.deepEqual((await stream.next()).data.new, [{ ...shown, foreign_id: null, target: null }]);
});

test("an embedded activity passes each reader's own gate", async (t) => {
  const server = await startServer(t);
  const { id } = await server.add("user:eve", note("original", { actor: "SU:eve" }));
  await server.post("user/bob/blocks/", { target: "eve" });
  const tokens = [userToken("cy"), userToken("bob")];
  const streams = await Promise.all(tokens.map((token) => listen(server, "user:ann", { token })));
  await server.add("user:ann", note(`SA:${id}`));

  const [forCy, forBob] = await Promise.all(streams.map(async (stream) => (await stream.next()).data.new[0].object));
  assert.equal(forCy.object, "original");
  assert.equal(forBob.error, "ReferenceNotFound");
});

test("a small post cannot swell to megabytes for each subscriber, or spoil the next one", async (t) => {
  const server = await startServer(t);
  const references = (to) => Object.fromEntries(range(30, (i) => [`r${i}`, to]));
  await server.post("collections/film/", { id: "1", data: { text: "x".repeat(50_000) } });
  const inner = await server.add("user:eve", note("inner", { text: "x".repeat(100_000) }));
  const outer = await server.add("user:eve", note("outer", references(`SA:${inner.id}`)));
  const stream = await listen(server, "user:ann", { token: userToken("bob") });
  await server.addAll("user:ann", [
    note("activities", references(`SA:${outer.id}`)),
    note("entries", references("SO:film:1")),
    note("SO:film:1"),
  ]);

  const [activities, entries, plain] = (await stream.next()).data.new;
  for (const activity of [activities, entries]) assert.ok(JSON.stringify(activity).length < 400_000);
  assert.deepEqual([activities.r0.r0.object, activities.r0.r29], ["inner", `SA:${inner.id}`]);
  assert.deepEqual([entries.r0.id, entries.r29, plain.object.id], ["1", "SO:film:1", "1"]);
});

test("a reaction arrives in its target feeds and leaves them, for those who may see it", async (t) => {
  const server = await startServer(t);
  const post = await server.add("user:ann", note("post"));
  await server.post("user/bob/blocks/", { target: "eve" });
  const open = await listen(server, "user:ann");
  const blocking = await listen(server, "user:ann", { token: userToken("bob") });

  const like = await server.post("reaction/", {
    kind: "like",
    activity_id: post.id,
    user_id: "eve",
    target_feeds: ["user:ann"],
  });
  const [arrival] = (await open.next()).data.new;
  assert.deepEqual([arrival.verb, arrival.object.id], ["like", post.id]);

  await server.delete(`reaction/${like.id}/`);
  assert.deepEqual((await open.next()).data.deleted, [arrival.id]);
  assert.deepEqual(await heard(server, blocking, "user:ann"), []);
});
