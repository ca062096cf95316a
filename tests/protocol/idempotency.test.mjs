import assert from "node:assert/strict";
import test from "node:test";
import { note, range, refused, startServer, UNKNOWN_ID, userToken } from "../support/index.mjs";

async function keyed(api, key, path, body) {
  const { duration, ...reply } = await api.call("POST", path, { body, headers: { "idempotency-key": key } });
  assert.match(duration, /ms$/);
  return reply;
}

test("a repeated write happens once and gets the first reply, also concurrently and after a crash", async (t) => {
  const server = await startServer(t);
  const add = () => keyed(server, "k1", "feed/user/ann/", note("once"));
  const [first, ...others] = await Promise.all(range(20, add));
  await server.kill();
  await server.start();

  for (const reply of [...others, await add()]) assert.deepEqual(reply, first);
  assert.equal((await server.redis().json("FEED.ADD", "user:ann", note("once"), "IDEMPOTENCY_KEY", "k1")).id, first.id);
  assert.deepEqual(await server.objects("user:ann"), ["once"]);
  await refused(keyed(server, "k1", "feed/user/ann/", note("other")), { detail: /different request/ });
});

test("a reply that is made after the commit is repeated too", async (t) => {
  const server = await startServer(t);
  const like = { kind: "like", user_id: "ann", activity_id: UNKNOWN_ID };
  const first = await keyed(server, "k", "reaction/", like);
  assert.deepEqual(await keyed(server, "k", "reaction/", like), first);
  assert.equal((await server.get(`reaction/activity_id/${UNKNOWN_ID}/`)).results.length, 1);

  const user = await keyed(server, "u", "user/", { id: "ann" });
  assert.deepEqual(await keyed(server, "u", "user/", { id: "ann" }), user);
});

test("a refusal leaves the key free, and users do not share keys", async (t) => {
  const server = await startServer(t, { config: { scripts: [["follow_cap", { max: 1 }]] } });
  const follow = () => keyed(server, "k", "feed/timeline/bob/following/", { target: "user:cy" });
  await server.follow("timeline:bob", "user:ann");
  await refused(follow(), { detail: /at most 1/ });
  await server.unfollow("timeline:bob", "user:ann");
  await follow();
  assert.deepEqual(await server.following("timeline:bob"), ["user:cy"]);

  for (const user of ["ann", "cy"]) {
    await keyed(server.as(userToken(user)), "k", `feed/user/${user}/`, note(user, { actor: `SU:${user}` }));
    assert.deepEqual(await server.objects(`user:${user}`), [user]);
  }
});
