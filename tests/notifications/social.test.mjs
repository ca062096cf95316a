import assert from "node:assert/strict";
import { test } from "node:test";
import { asUser, patch, post } from "../scripts/support.mjs";
import { note, UNKNOWN_ID } from "../support/index.mjs";
import { advance, bell, react, recipients, rows, settle, startQueue } from "./support.mjs";

const start = (t, options = {}) => startQueue(t, {}, { scripts: ["reasons", ["notify_social", options], "visibility"] });
const heard = async (server, user) => (await bell(server, user)).map(({ actor, verb }) => `${actor} ${verb}`).sort();

test("mentions, comments, likes and follows reach the bell", async (t) => {
  const server = await start(t);
  const activity = await post(asUser(server, "ann"), "ann", "post", { text: "@bob and @ann" });
  for (const kind of ["like", "comment", "comment", "bookmark"]) await react(asUser(server, "cy"), "cy", kind, activity);
  await react(server, "ann", "like", activity);
  await asUser(server, "dee").follow("timeline:dee", "user:ann");
  assert.deepEqual(await heard(server, "bob"), ["ann mention"]);
  assert.deepEqual(await heard(server, "ann"), ["cy comment", "cy comment", "cy like", "dee follow"]);
});

test("what concerns no user notifies nobody, and is still accepted", async (t) => {
  const server = await start(t);
  await server.follow("timeline:bob", "tag:ann");
  await server.follow("timeline:bob", "user:bob");
  await react(server, "bob", "like", { id: UNKNOWN_ID });
  await react(server, "bob", "like", await server.add("user:shop", note("post", { actor: "The Corner Shop", text: 7 })));
  const comment = await react(server, "ann", "comment", await post(server, "ann", "post"));
  await server.post("reaction/", { kind: "like", user_id: "bob", parent: comment.id });
  assert.deepEqual(await rows(server), []);

  await server.add("user:shop", note("post", { actor: "The Corner Shop", text: "@bob" }));
  assert.equal((await bell(server, "bob")).length, 1);
});

test("a mention in a private feed or a hidden post tells nobody", async (t) => {
  const server = await start(t);
  await server.add("timeline:ann", note("draft", { text: "@bob" }));
  await post(server, "ann", "diary", { text: "@bob", visibility: "only_me" });
  assert.deepEqual(await bell(server, "bob"), []);

  const open = await start(t, { from_private: true });
  await open.add("timeline:ann", note("draft", { text: "@bob" }));
  assert.deepEqual(await heard(open, "bob"), ["ann mention"]);
});

test("only the first mentions are told, and an edit tells only those that it adds", async (t) => {
  const server = await start(t, { max: 2 });
  const activity = await post(server, "ann", "post", { text: "@ann @bob @cy @dee" });
  await patch(server, activity, { text: "@bob @eve" });
  assert.deepEqual(recipients(await rows(server)), ["bob", "cy", "eve"]);
});

test("toggling a like or a follow ten times notifies once", async (t) => {
  const server = await start(t);
  const activity = await post(server, "ann", "post");
  for (let round = 0; round < 10; round++) {
    const like = await react(server, "bob", "like", activity);
    await server.follow("timeline:bob", "user:ann");
    await settle(server);
    await server.delete(`reaction/${like.id}/`);
    await server.unfollow("timeline:bob", "user:ann");
    await advance(server, "1s");
  }
  assert.deepEqual((await rows(server, { status: "sent" })).map(({ reason }) => reason).sort(), ["follow", "like"]);
});

test("an import of follows notifies nobody", async (t) => {
  const server = await start(t);
  const file = server.write("follows.csv", "timeline:bob,user:ann\n");
  const { code, stderr } = await server.cli(["import", "follows", file, "--config", server.configPath]);
  assert.equal(code, 0, stderr);
  assert.deepEqual([await server.followers("user:ann"), await rows(server)], [["timeline:bob"], []]);
});
