// The ways in which Stream's Python, Ruby and Go clients differ from the JavaScript one.
import assert from "node:assert/strict";
import { test } from "node:test";
import { KEY, note, notes, objectsOf, serverToken, startServer } from "../support/index.mjs";

test("a bare token with api_key works, and unknown parameters and keys are ignored", async (t) => {
  const server = await startServer(t);

  const { status } = await server.request("POST", "feed/timeline/bob/following/", {
    query: { api_key: KEY, location: "unspecified", novelty: "1" },
    headers: { authorization: serverToken(), "stream-auth-type": "jwt" },
    body: { target: "user:ann", target_token: serverToken(), novelty: 1 },
  });

  assert.equal(status, 201);
  assert.deepEqual(await server.following("timeline:bob"), ["user:ann"]);
});

test("follows/ is another name for following/, and a DELETE may carry a body", async (t) => {
  const server = await startServer(t);

  await server.post("feed/timeline/bob/follows/", { target: "user:ann", activity_copy_limit: 300 });
  assert.equal((await server.get("feed/timeline/bob/follows/")).results[0].target_id, "user:ann");

  await server.call("DELETE", "feed/timeline/bob/follows/user:ann/", { body: {} });
  assert.deepEqual(await server.following("timeline:bob"), []);
});

test("booleans come in several spellings, and an empty value is no value", async (t) => {
  const server = await startServer(t);
  await server.add("user:ann", note("a"));

  for (const [keep_history, kept] of [
    ["true", 1],
    ["True", 1],
    ["1", 1],
    ["false", 0],
    ["False", 0],
    ["", 0],
  ]) {
    await server.follow("timeline:bob", "user:ann");
    assert.deepEqual(await server.following("timeline:bob", { filter: "", limit: "" }), ["user:ann"]);
    await server.unfollow("timeline:bob", "user:ann", { keep_history });
    assert.equal((await server.objects("timeline:bob", { id_lt: "" })).length, kept, keep_history);
  }
});

test("lists come with commas, repeated keys or brackets", async (t) => {
  const server = await startServer(t);
  const [a, , c] = (await server.addAll("user:ann", notes(3))).map((activity) => activity.id);

  for (const query of [`ids=${a},${c}`, `ids=${a}%2C${c}`, `ids=${a}&ids=${c}`, `ids%5B%5D=${a}&ids%5B%5D=${c}`]) {
    assert.deepEqual(objectsOf(await server.get(`activities/?${query}`)), ["n0", "n2"], query);
  }
});

test("a null in a body means absent", async (t) => {
  const server = await startServer(t);

  const added = await server.add(
    "user:ann",
    note("a", { id: null, time: null, to: null, target: null, foreign_id: null }),
  );
  await server.follow("timeline:bob", "user:ann", { activity_copy_limit: null });

  assert.deepEqual([added.target, added.foreign_id, "to" in added], ["", "", false]);
  assert.deepEqual(await server.objects("timeline:bob"), ["a"]);
});

test("the token that Python appends to each target is cut off and never stored", async (t) => {
  const server = await startServer(t);

  await server.add("user:ann", note("a", { to: [`user:bob ${serverToken()}`] }));

  assert.deepEqual((await server.read("user:bob")).results[0].to, ["user:bob"]);
});

test("a body is JSON whatever its content type, and may begin with a byte-order mark", async (t) => {
  const server = await startServer(t);
  const headers = { "content-type": "application/x-www-form-urlencoded" };

  await server.call("POST", "feed/user/ann/", { headers, body: `\ufeff${JSON.stringify(note("a"))}` });

  assert.deepEqual(await server.objects("user:ann"), ["a"]);
});

test("next carries the options that Go rebuilds its request from", async (t) => {
  const server = await startServer(t);
  await server.addAll("user:ann", notes(2));

  const { next } = await server.get("enrich/feed/user/ann/", { limit: 1, user_id: "bob" });

  assert.equal(new URL(next, server.url).searchParams.get("user_id"), "bob");
});
