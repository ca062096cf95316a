import assert from "node:assert/strict";
import { test } from "node:test";
import { asUser, patch, post, startupError, startWith } from "../scripts/support.mjs";
import { note, refused } from "../support/index.mjs";

const start = (t, thread = { read: "any" }, config = {}) =>
  startWith(t, { feeds: { thread, diary: { read: "owner" } }, plugins: ["threads"], ...config });

test("taking part follows the thread, however it is named", async (t) => {
  const server = await start(t);
  await post(asUser(server, "ann"), "ann", "first", { thread: "42" });
  await post(server, "bob", "second", { thread: 42 });
  await post(server, "cy", "third", { thread: "thread:42" });
  await server.add("thread:42", note("fourth", { actor: "dee" }));
  await post(server, "eve", "elsewhere");

  for (const feed of ["thread:42", "timeline:ann", "timeline:cy", "timeline:dee"]) {
    assert.deepEqual(await server.objects(feed), ["fourth", "third", "second", "first"], feed);
  }
  assert.deepEqual(await server.following("timeline:eve"), []);
});

test("an edit keeps the post in its thread, and does not bring back an author who left", async (t) => {
  const server = await start(t);
  const added = await post(server, "ann", "p", { thread: "42" });
  await server.unfollow("timeline:ann", "thread:42");
  await patch(server, added, { text: "edited" });
  assert.deepEqual(await server.following("timeline:ann"), []);
  assert.deepEqual(await server.objects("thread:42"), ["p"]);
});

test("a value that cannot name a thread is refused", async (t) => {
  const server = await start(t);
  for (const thread of ["two words", "user:bob", "x".repeat(300), 1.5, true, { id: 1 }]) {
    await refused(post(server, "ann", "p", { thread }), { detail: /thread must name a thread/ });
  }
  assert.deepEqual(await server.objects("user:ann"), []);
});

test("an actor who can have no timeline still posts to the thread", async (t) => {
  const server = await start(t);
  await server.add("user:ann", note("p", { actor: "bot:build 7", thread: "42" }));
  assert.deepEqual(await server.objects("thread:42"), ["p"]);
  assert.deepEqual(await server.followers("thread:42"), []);
});

test("a private post stays out of a public thread", async (t) => {
  const server = await start(t);
  await server.add("diary:ann", note("secret", { thread: "42" }));
  assert.deepEqual(await server.objects("thread:42"), []);
});

test("naming a private thread is no way into it", async (t) => {
  const server = await start(t, { read: "server" });
  await server.follow("timeline:ann", "thread:42");
  await post(server, "ann", "member", { thread: "42" });
  await refused(post(asUser(server, "cy"), "cy", "stranger", { thread: "42" }), { detail: /only its followers/ });
  assert.deepEqual(await server.objects("thread:42"), ["member"]);
  assert.deepEqual(await server.objects("timeline:cy"), []);
});

test("history sets what a newcomer gets", async (t) => {
  const server = await start(t, undefined, { plugins: [["threads", { history: 1 }]] });
  for (const author of ["ann", "bob", "cy"]) await post(server, author, author, { thread: "42" });
  await post(server, "ann", "later", { thread: "42" });
  assert.deepEqual(await server.objects("timeline:cy"), ["later", "cy"]);
});

test("without its feed group the server does not start", async (t) => {
  assert.match(await startupError(t, { plugins: ["threads"] }), /add .*thread = \{/);
});
