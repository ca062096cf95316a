import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { FEEDS, note, notes, refused, runCli, startServer } from "../support/index.mjs";

const LIVE = `return {
  on_activity = function(activity) return activity.tag and { to = { "tag:" .. activity.tag } } end,
  visible = function(activity) return activity.object ~= "shy" end,
}`;
const EDITED = `return {
  types = { bid = { fields = { amount = { type = "number", required = true } } } },
  on_activity = function(activity)
    if activity.object == "spam" then return { reject = "No spam.\\27[2J" } end
    return activity.tag and { to = { "tag:" .. activity.tag:lower() } }
  end,
  visible = function(activity, reader) return activity.object ~= "diary" or reader.id == activity.author end,
  include = function(activity, _, follow) return not (follow and activity.object == "reply") end,
  on_follow = function(follow) return follow.target == "user:cy" and { reject = "Closed." } or { pending = true } end,
  fanout = function(feed) return feed.name == "user:ann" and "pull" or "push" end,
}`;

async function start(t) {
  const server = await startServer(t, {
    config: { feeds: { ...FEEDS, tag: {} }, scripts: ["./rules.lua"] },
    files: { "rules.lua": LIVE },
  });
  await server.follow("timeline:bob", "user:ann");
  await server.follow("timeline:bob", "user:cy");
  await server.addAll("user:ann", [
    ...notes(100),
    ...["spam", "shy", "diary", "reply"].map((object) => note(object)),
    note("lot", { verb: "bid", amount: "ten" }),
    note("loud", { tag: "Rowing" }),
    note("quiet", { tag: "rowing" }),
  ]);
  return server;
}

const detailsOf = ({ differences }) =>
  Object.fromEntries(
    Object.entries(differences)
      .filter(([, found]) => found.count > 0)
      .map(([kind, found]) => [kind, found.examples.map((example) => example.detail)]),
  );

test("a replay reports each difference and each hook's cost, and changes nothing", async (t) => {
  const server = await start(t);
  assert.deepEqual(detailsOf(await server.post("/admin/replay")), {});
  const state = async () => (({ generation, change, scripts }) => ({ generation, change, scripts }))(await server.status());
  const before = await state();

  server.write("rules.lua", EDITED);
  const report = await server.redis().json("SERVER.REPLAY", "LIMIT", 500);
  const { rejected, ...others } = detailsOf(report);
  assert.deepEqual([report.compared_with, report.activities, report.follows], ["live", 107, 2]);
  assert.match(rejected.join("\n"), /^amount .*number.*\nNo spam/);
  assert.deepEqual(others, {
    hidden: ["in timeline:bob", "for bob"],
    shown: ["for ann"],
    rerouted: ["to tag:rowing (was to tag:Rowing)"],
    follows_rejected: ["Closed."],
    follows_changed: ["needing approval (was open at once)"],
    pulled: ["1 follower"],
  });
  assert.equal(report.scripts[0].hooks.on_follow.calls, 2);
  assert.equal(report.live_scripts[0].hooks.on_activity.calls, 107);
  assert.deepEqual(await state(), before);
});

test("check --replay takes the newest N, and prints examples", async (t) => {
  const server = await start(t);
  server.write("rules.lua", EDITED);

  const { code, stdout } = await server.cli(["check", "--replay", "7"]);
  assert.equal(code, 0);
  assert.match(stdout, /activities \(7\) and follows \(2\)[^]*live scripts/);
  assert.match(stdout, /Activities now rejected: 2\n.*\n {2}[\da-f-]{36} in user:ann: No spam\.\\u001b/);
  assert.match(stdout, /push to pull: 1\n {2}user:ann/);
  assert.match(stdout, /rules\.lua on_follow +2 +[\d.]+ +0\n/);
});

test("with no server, check --replay compares with what is stored", async (t) => {
  const server = await start(t);
  await server.stop();
  server.write("rules.lua", EDITED);

  const { code, stdout } = await server.cli(["check", "--replay", "200", "--config", server.configPath]);
  assert.equal(code, 0);
  assert.match(stdout, /No server is running/);
  assert.match(stdout, /routed differently: 1\n.*to tag:rowing \(was to tag:Rowing\)/);
  assert.match(stdout, /now hidden: 2/);
  assert.doesNotMatch(stdout, /no longer|flip|Live hooks/);
});

test("a lower cap and a dropped group show as rejections", async (t) => {
  const server = await start(t);
  server.writeConfig({ feeds: FEEDS, scripts: [["follow_cap", { max: 1 }]] });
  assert.match(detailsOf(await server.post("/admin/replay")).follows_rejected[1], /2 feeds.*at most 1/);

  server.writeConfig({ feeds: { timeline: {} } });
  const { count, examples } = (await server.post("/admin/replay")).differences.rejected;
  assert.deepEqual([count, examples.length], [107, 5]);
});

test("a replay of failing scripts, or of the wrong thing, fails", async (t) => {
  const server = await start(t);
  async function failure(...args) {
    const { code, stdout, stderr } = await server.cli(["check", "--replay", "50", ...args]);
    assert.equal(code, 1);
    return stdout + stderr;
  }
  server.write("rules.lua", "return {");
  assert.match(await failure(), /rules\.lua:1/);
  server.write("rules.lua", 'return { on_follow = function() error("oops") end }');
  assert.match(await failure(), /last failure: rules\.lua:1: oops[^]*failed in 2 of/);
  server.write("rules.lua", "return { on_activity = function() while true do end end }");
  assert.match(await failure(), /replay stopped.*rules\.lua:1: ran out of time/);
  assert.match(await failure("--config", server.write("other.lua", "return {}")), /its own configuration/);

  await refused(server.post("/admin/replay", undefined, { limit: 100_001 }), { field: "limit" });
  const nowhere = join(server.folder, "nowhere");
  assert.match((await runCli(["check", "--replay", "1", "--data", nowhere])).stderr, /holds no data/);
  assert.ok(!existsSync(nowhere));
});

test("a group hook is replayed and tried in the feeds that group", async (t) => {
  const server = await start(t);
  server.writeConfig({ feeds: { ...FEEDS, tag: {}, digest: { kind: "aggregated" } }, scripts: ["./rules.lua"] });
  await server.post("/admin/reload");
  await server.follow("digest:bob", "user:ann");
  await server.follow("timeline:cy", "user:ann");

  server.write("rules.lua", "return { group = function(activity) return activity.tag end }");
  const { regrouped } = detailsOf(await server.post("/admin/replay"));
  assert.deepEqual(regrouped, ["rowing", "Rowing"].map((key) => `under "${key}" in digest:bob (was by the format)`));

  server.write("rules.lua", "return { group = function(activity) return activity.tag:lower() end }");
  await refused(server.post("/admin/reload"), { detail: /rules\.lua:1: .*in group/ });
});
