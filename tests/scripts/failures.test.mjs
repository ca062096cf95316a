// A hook that goes wrong fails closed, and costs no more than the request that met it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { note, refused } from "../support/index.mjs";
import { asUser, hookReport, lookUp, post, startRule, startRunaway } from "./support.mjs";

const FAULTS = {
  throws: { code: 'error("oops")', logged: /rule\.lua:1: oops/ },
  "answers nonsense": { code: "return 7", logged: /rule\.lua:1: .*bad answer/ },
  "loops for ever": { code: "while true do end", logged: /rule\.lua:1/, overBudget: true },
  "loops and catches its deadline": {
    code: "while true do pcall(function() while true do end end) end",
    logged: /rule\.lua:1/,
    overBudget: true,
  },
  "hogs memory": { code: 'local s = "x" while true do s = s .. s end', logged: /rule\.lua:1/, overBudget: true },
};

const feedOf = async (server, who) => {
  await post(server, who, who);
  return server.objects(`user:${who}`);
};

// Each hook goes wrong for the user "bad" only. `closed` is the status of a refusal, or else the page.
const HOOKS = {
  authorize: { subject: "x.user", closed: 403, call: (server, who) => asUser(server, who).read("user:ann") },
  on_activity: { subject: "x.author", closed: 500, call: (server, who) => post(server, who, who) },
  on_follow: {
    subject: "x.source:sub(10)",
    closed: 500,
    call: (server, who) => server.follow(`timeline:${who}`, "user:ann"),
  },
  visible: { subject: "x.author", call: feedOf },
  include: { subject: "x.author", call: feedOf },
};

for (const [fault, { code, logged, overBudget }] of Object.entries(FAULTS)) {
  for (const [hook, { subject, closed, call }] of Object.entries(HOOKS)) {
    const status = overBudget ? 503 : closed;
    const outcome = status ? `that request gets a ${status}` : "the activity is left out";

    test(`when ${hook} ${fault}, ${outcome}`, async (t) => {
      const server = await startRunaway(t, `function script.${hook}(x) if ${subject} == "bad" then ${code} end end`);
      if (status) await refused(call(server, "bad"), { status });
      else assert.deepEqual(await call(server, "bad"), []);
      await server.waitForLog(logged);

      if (hook === "on_activity") assert.deepEqual(await server.objects("user:bad"), []);
      if (hook === "on_follow") assert.deepEqual(await server.following("timeline:bad"), []);
      assert.notDeepEqual(await call(server, "good"), []);
      assert.equal((await hookReport(server, "./rule.lua", hook)).failures, 1);
    });
  }

  test(`when fanout ${fault}, the feed is pulled and no request fails`, async (t) => {
    const server = await startRunaway(t, `function script.fanout(feed) if feed.id == "bad" then ${code} end end`);
    for (const who of ["bad", "good"]) await server.follow("timeline:bob", `user:${who}`);
    await server.read("timeline:bob");
    for (const who of ["bad", "good"]) await post(server, who, who);

    const { results, explain } = await server.read("timeline:bob", { explain: true });
    assert.deepEqual(results.map(({ object }) => object), ["good", "bad"]);
    assert.equal(explain.pulled_sources, 1);
    await server.waitForLog(logged);
  });
}

test("a lookup fails closed as a page does", async (t) => {
  const rule = `function script.visible(a) while a.object == "loop" do end assert(a.object == "fine") end`;
  const server = await startRunaway(t, rule);
  const [fine, thrown, loop] = await server.addAll("user:ann", [note("fine"), note("throw"), note("loop")]);
  assert.deepEqual((await lookUp(server, fine, thrown)).map(({ id }) => id), [fine.id]);
  await refused(lookUp(server, fine, loop), { status: 503 });
});

test("a mistaken effect refuses the write, and the log names the fix", async (t) => {
  const server = await startRule(t, "function script.on_activity(activity) return activity.answer end");
  const mistakes = [
    [{ rejcet: "x" }, /did you mean "reject"/],
    [{ to: ["tags:x"] }, /did you mean "tag"/],
    [{ to: ["tag:two words"] }, /freshet\.feed_id/],
    [{ set: { actor: "x" } }, /built-in/],
    [{ limit: { key: "k", max: 1, per: "soon" } }, /duration/],
  ];
  for (const [answer, fix] of mistakes) {
    await refused(post(server, "ann", "p", { answer }), { status: 500 });
    assert.match((await hookReport(server, "./rule.lua", "on_activity")).last_error, fix);
  }
  assert.deepEqual(await server.objects("user:ann"), []);
});
