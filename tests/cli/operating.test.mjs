import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { FEEDS, runCli, startServer, temporaryFolder } from "../support/index.mjs";

const CONFIG = `return {
  feeds = { user = { read = "any", write = "owner" }, timeline = { read = "owner", own = "user" } },
  scripts = { { "follow_cap", max = 1 }, "./rules.lua" },
}`;
const RULES = `return {
  visible = function(activity) return not activity.expires or freshet.now() < activity.expires end,
  on_activity = function() return { limit = { key = "posts", max = 2, per = "1m" } } end,
}`;

/** Runs in a folder with these files, and checks that it leaves no temporary ones. */
async function runWith(t, files, args) {
  const cwd = temporaryFolder(t);
  const TMPDIR = join(cwd, "tmp");
  mkdirSync(TMPDIR);
  for (const [name, text] of Object.entries({ "freshet.lua": CONFIG, "rules.lua": RULES, ...files })) {
    writeFileSync(join(cwd, name), text);
  }
  const result = await runCli([...args, "--config", "freshet.lua"], { cwd, env: { TMPDIR } });
  assert.deepEqual(readdirSync(TMPDIR), []);
  return result;
}

test("check lists what is loaded, or names the fault", async (t) => {
  const { code, stdout } = await runWith(t, {}, ["check"]);
  assert.equal(code, 0);
  assert.match(stdout, /freshet\.lua is valid[^]*timeline: flat, read by owner, written by server, includes its own user/);
  assert.match(stdout, /follow_cap \{"max":1\}: on_follow\n {2}\.\/rules\.lua: on_activity, visible\n/);

  const broken = await runWith(t, { "rules.lua": "\nreturn { fanuot = print }" }, ["check"]);
  assert.equal(broken.code, 1);
  assert.match(broken.stderr, /^freshet: rules\.lua:2: .*fanout/);
});

test("misuse exits 2", async () => {
  for (const args of ["check x", "check --replay 0", "check --data x", "test", "reload x", "status --previous"]) {
    assert.equal((await runCli(args.split(" "))).code, 2, args);
  }
});

test("a broken configuration does not stand between the command line and a running server", async (t) => {
  const server = await startServer(t, { config: { feeds: FEEDS } });
  server.writeConfig("return { memroy = 1 }");
  const cli = (args, options) => server.cli([...args, "--config", server.configPath], options);

  const reload = await cli(["reload"]);
  assert.equal(reload.code, 1);
  assert.match(reload.stderr, /^freshet: reload refused: freshet\.lua:1: .*memory.*\n {2}Still serving generation 1/);
  assert.equal((await cli(["import", "follows", "-"], { input: "bob ann\n" })).code, 0);
  assert.deepEqual(await server.as((await cli(["token"])).stdout.trim()).following("timeline:bob"), ["user:ann"]);
  assert.equal(JSON.parse((await cli(["status"])).stdout).config, server.configPath);

  await server.stop();
  for (const command of ["reload", "status"]) assert.match((await cli([command])).stderr, /no server is running/);
});

test("test runs each test on an empty server whose clock it controls", async (t) => {
  const guide = readFileSync(new URL("../../docs/operating-scripts.md", import.meta.url), "utf8");
  const tests = `
    test("stories expire", function(app)
      expect.equal(app:now(), freshet.parse_time("2030-01-01T00:00:00Z"))
      app:post("user:ann", { expires = app:now() + 600 })
      app:advance("9m")
      expect.equal(app:objects("user:ann", { reader = "bob", verb = { "post", "like" } }), { "note:1" })
      app:advance("2030-01-01T00:10:00")
      expect.equal(app:read("user:ann"), {})
    end)
    test("limits lift", function(app)
      expect.equal(app:call("SERVER.STATUS").change, 0)
      local first = app:post("user:ann")
      app:call("FEED.ADD", "user:ann", { actor = "ann", verb = "post", object = "raw" })
      expect.refused(429, function() app:post("user:ann") end)
      app:advance("2m")
      app:post("user:ann", { object = "late" })
      app:remove("user:ann", first.id)
      expect.equal(app:objects("timeline:ann"), { "late", "raw" })
    end)
    test("follows are capped", function(app)
      app:follow("timeline:bob", "user:ann", { activity_copy_limit = 0, data = { close = true } })
      expect.refused("at most 1", function() app:follow("timeline:bob", "user:cy") end)
      app:unfollow("timeline:bob", "user:ann")
      app:follow("timeline:bob", "user:cy")
    end)`;
  const files = { "a.lua": tests, "guide.lua": guide.match(/```lua\n([^]*?)```/)[1] };
  const { code, stdout } = await runWith(t, files, ["test", "a.lua", "guide.lua"]);
  assert.match(stdout, /ok {4}stories expire[^]*\n4 passed, 0 failed\n$/);
  assert.equal(code, 0);
});

test("a failing test names its file and line, and the rest still run", async (t) => {
  const failures = [
    ["expect.equal({ a = { 1, 2 } }, { a = { 1, 3 } })", /values differ at \.a\[2\]\s+expected: 3\s+got: 2/],
    ["expect.equal({ a = 1, b = 2 }, { a = 1 })", /values differ at \.b\s+expected: nil\s+got: 2/],
    ['expect.like(app:read("user:ann"), { {} })', /values differ\s+expected: \[\{\}\]\s+got: \[\]/],
    ['app:as("bob"):post("user:ann")', /FEED\.ADD was refused with 403: user bob may not/],
    ['expect.refused("no", function() app:read("user:ann") end)', /expected a refusal with "no", but it was accepted/],
    ['expect.refused(403, function() app:read("nope:ann") end)', /another refusal\s+expected: 403\s+got: 400/],
    ['expect.refused("nil", function() app:raed("user:ann") end)', /attempt to call a nil value/],
    ['app:call("FEED.GTE")', /FEED\.GTE was refused with 404: unknown command/],
    ['app:advance("2020-01-01T00:00:00")', /it takes a duration/],
    ['app.read("user:ann")', /call it with a colon/],
  ];
  const files = {
    "a.lua": [...failures.map(([code]) => code), ""].map((code) => `test("it", function(app) ${code} end)`).join("\n"),
    "empty.lua": "",
    "typo.lua": "test(",
  };
  const { code, stdout } = await runWith(t, files, ["test", "typo.lua", "empty.lua", "absent.lua", "a.lua"]);
  for (const [index, [, message]] of failures.entries()) {
    assert.match(stdout, new RegExp(`FAIL {2}it\\s+a\\.lua:${index + 1}: ${message.source}`));
  }
  assert.match(stdout, /typo\.lua:1:[^]*it has no tests[^]*cannot read .*absent\.lua[^]*\n1 passed, 13 failed\n$/);
  assert.equal(code, 1);
});
