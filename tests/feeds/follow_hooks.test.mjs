import assert from "node:assert/strict";
import { test } from "node:test";
import { assertError, FEEDS, notes, range, refused, startServer } from "../support/index.mjs";

const startWithCap = (t, max) => startServer(t, { config: { feeds: FEEDS, scripts: [["follow_cap", { max }]] } });

const startWithHook = (t, body) =>
  startServer(t, {
    config: { feeds: FEEDS, scripts: ["./hook.lua"] },
    files: { "hook.lua": `return { on_follow = function(follow) ${body} end }` },
  });

test("50 concurrent follows against a cap of 10 leave exactly 10", async (t) => {
  const server = await startWithCap(t, 10);
  const feed = server.stream().feed("timeline", "bob");

  const outcomes = await Promise.allSettled(range(50, (i) => feed.follow("user", `u${i}`)));

  const accepted = range(50).filter((i) => outcomes[i].status === "fulfilled");
  assert.equal(accepted.length, 10);
  for (const { reason } of outcomes.filter((outcome) => outcome.reason))
    assertError(reason.error, { detail: /at most 10/ });
  assert.deepEqual((await server.following("timeline:bob")).sort(), accepted.map((i) => `user:u${i}`).sort());
  assert.equal((await feed.followStats()).results.following.count, 10);
});

test("the cap counts open follows only, and never followers", async (t) => {
  const server = await startWithCap(t, 1);
  await server.follow("timeline:bob", "user:ann");

  await server.follow("timeline:bob", "user:ann");
  await server.follow("timeline:cy", "user:ann");
  await refused(server.follow("timeline:bob", "user:di"), { detail: /at most 1\b/ });
  await server.unfollow("timeline:bob", "user:ann", { keep_history: true });
  await server.follow("timeline:bob", "user:di");
  await refused(server.follow("timeline:bob", "user:ann"), { detail: /at most 1\b/ });

  assert.deepEqual(await server.following("timeline:bob"), ["user:di"]);
});

test("a batch that would pass the cap is refused whole", async (t) => {
  const server = await startWithCap(t, 2);

  const follows = range(3, (i) => ({ source: "timeline:bob", target: `user:u${i}` }));
  await refused(server.stream().followMany(follows), { detail: /at most 2/ });

  assert.deepEqual(await server.following("timeline:bob"), []);
});

test("on_follow can reject, in its own words, singly or in a batch", async (t) => {
  const server = await startWithHook(
    t,
    'if follow.target == "user:hermit" then return { reject = "Not you, " .. follow.source } end',
  );
  const expected = { code: 4, detail: /Not you, timeline:bob/ };

  await refused(server.follow("timeline:bob", "user:hermit"), expected);
  await refused(server.post("follow_many/", [{ source: "timeline:bob", target: "user:hermit" }]), expected);
  await server.follow("timeline:bob", "user:ann");

  assert.deepEqual(await server.following("timeline:bob"), ["user:ann"]);
});

test("on_follow can limit the history that a follow brings", async (t) => {
  const server = await startWithHook(t, "return { history = 2 }");
  await server.addAll("user:ann", notes(5));

  await server.follow("timeline:bob", "user:ann", { activity_copy_limit: 1000 });

  assert.deepEqual(await server.objects("timeline:bob"), ["n4", "n3"]);
});

for (const [fault, body, status] of [
  ["throws", 'error("half-finished edit")', 500],
  ["never returns", "while true do end", 503],
]) {
  test(`an on_follow that ${fault} refuses the follow, and the server carries on`, async (t) => {
    const server = await startWithHook(t, `if follow.target == "user:trouble" then ${body} end`);

    await refused(server.follow("timeline:bob", "user:trouble"), { status });
    await server.follow("timeline:bob", "user:ann");

    await server.waitForLog(/hook\.lua/);
    assert.deepEqual(await server.following("timeline:bob"), ["user:ann"]);
  });
}
