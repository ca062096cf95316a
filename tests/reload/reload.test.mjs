import assert from "node:assert/strict";
import { renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  encodeCommand, FEEDS, forbidden, note, notes, range, refused, SECRET, startServer, userToken,
} from "../support/index.mjs";

const CONFIG = { feeds: FEEDS, scripts: ["./rules.lua"] };
const hiding = (object) => `return { visible = function(activity) return activity.object ~= "${object}" end }`;
const reload = (server, query) => server.post("/admin/reload", undefined, query);
const reached = (server, generation) => server.waitForLog(new RegExp(`reloaded: serving generation ${generation}\\b`));

/** user:ann has the notes a and b, and the rules hide a. */
async function start(t, options) {
  const server = await startServer(t, { config: CONFIG, files: { "rules.lua": hiding("a") }, ...options });
  await server.follow("timeline:bob", "user:ann");
  await server.addAll("user:ann", [note("a"), note("b")]);
  assert.deepEqual(await server.objects("timeline:bob"), ["b"]);
  return server;
}

const ways = {
  HTTP: async (server) => assert.equal((await reload(server)).generation, 2),
  TCP: async (server) => assert.equal((await server.redis().json("SERVER.RELOAD")).generation, 2),
  "the command line": async (server) =>
    assert.deepEqual(await server.cli(["reload"]), { code: 0, stdout: "Reloaded: serving generation 2.\n", stderr: "" }),
  SIGHUP: (server) => server.process.child.kill("SIGHUP") && reached(server, 2),
};

for (const [way, trigger] of Object.entries(ways)) {
  test(`a reload by ${way} makes an edit live`, async (t) => {
    const server = await start(t);
    server.write("rules.lua", hiding("b"));
    await trigger(server);
    assert.deepEqual(await server.objects("timeline:bob"), ["a"]);
  });
}

test("only an unscoped server token may reload or replay", async (t) => {
  const server = await start(t);
  for (const path of ["/admin/reload", "/admin/replay"]) {
    await refused(server.as(null).post(path), { status: 401 });
    await forbidden(server.as(userToken("ann")).post(path));
  }
});

test("a reload that fails says why, and leaves the old scripts serving", async (t) => {
  const server = await start(t);
  const faults = [
    ["return {", /rules\.lua:1: .*near <eof>/],
    ['\nerror("half-finished edit")', /rules\.lua:2: half-finished edit/],
    ["return { visibel = function() end }", /rules\.lua:1: .*visibel.*visible/],
    ["return { visible = function(a) return a.no.such end }", /rules\.lua:1: .*in visible.*activity .* of user:ann/],
    ["return { visible = function() while true do end end }", /rules\.lua:1: ran out of time/],
    ["return { include = function(_, _, follow) return not follow or follow.no.such end }", /in include/],
    ['return { fanout = function() return "shove" end }', /fanout gave a bad answer/],
    ['return { types = { post = { fields = { n = { type = "number", compute = function() error("no sum") end } } } } }', /no sum/],
  ];
  for (const [text, cause] of faults) {
    server.write("rules.lua", text);
    const { detail } = await refused(reload(server), { detail: cause });
    assert.match(detail, /^reload refused: .*\n {2}Still serving generation 1, loaded \d+ \w+ ago\.\n {2}Fix the/);
  }
  assert.deepEqual(await server.objects("timeline:bob"), ["b"]);
});

test("the trial is not counted as traffic, and sees the new groups", async (t) => {
  const server = await start(t);
  server.writeConfig({ ...CONFIG, feeds: { ...FEEDS, tag: { read: "any" } } });
  server.write("rules.lua", 'return { visible = function() return freshet.group("tag").read == "any" end }');

  assert.equal((await reload(server)).activities_tried, 2);
  assert.equal((await server.status()).scripts[0].hooks.visible.calls, 0);
});

test("--previous goes back whatever is on disk, and again undoes that", async (t) => {
  const server = await start(t);
  await refused(reload(server, { previous: true }), { detail: /nothing to go back to/ });
  server.write("rules.lua", hiding("b"));
  await reload(server);
  rmSync(join(server.folder, "rules.lua"));
  await refused(reload(server), { detail: /cannot read .*rules\.lua/ });

  assert.match((await server.cli(["reload", "--previous"])).stdout, /generation 3/);
  assert.deepEqual(await server.objects("timeline:bob"), ["b"]);
  await reload(server, { previous: true });
  assert.deepEqual(await server.objects("timeline:bob"), ["a"]);
});

test("reloads that come together each get their turn", async (t) => {
  const server = await start(t);
  const outcomes = await Promise.all(range(8, () => reload(server)));
  assert.deepEqual(outcomes.map((outcome) => outcome.generation).sort(), range(8, (i) => i + 2));
});

test("groups, own and memory take effect", async (t) => {
  const server = await startServer(t, { config: { feeds: FEEDS } });
  await server.addAll("user:ann", notes(200));
  await server.read("user:ann", { limit: 200 });
  assert.deepEqual(await server.objects("timeline:ann"), []);
  await refused(server.read("tag:x"), { code: 6 });
  assert.ok((await server.status()).memory.activities >= 200);

  server.writeConfig({ memory: "16KB", feeds: { ...FEEDS, timeline: { own: "user" }, tag: {} } });
  assert.deepEqual((await reload(server)).needs_restart, []);
  const { memory } = await server.status();
  assert.ok(memory.budget === 16384 && memory.activities < 200);
  assert.deepEqual(await server.objects("timeline:ann", { limit: 1 }), ["n199"]);
  assert.deepEqual(await server.objects("tag:x"), []);

  await reload(server, { previous: true });
  assert.deepEqual(await server.objects("timeline:ann"), []);
  await refused(server.read("tag:x"), { code: 6 });
});

test("a setting that needs a restart is named for as long as it differs", async (t) => {
  const server = await start(t);
  server.writeConfig({ ...CONFIG, data: "elsewhere", tcp: "127.0.0.1:0" });
  assert.deepEqual((await reload(server)).needs_restart, ["data", "tcp"]);
  assert.match((await server.cli(["reload"])).stdout, /`data` has changed, and needs a restart/);

  server.writeConfig(CONFIG);
  assert.deepEqual((await reload(server)).needs_restart, []);
});

test("watch = true reloads on every kind of save", async (t) => {
  const server = await start(t, { config: { ...CONFIG, watch: true } });
  const rules = join(server.folder, "rules.lua");
  const saves = [
    (text) => server.write("rules.lua", text),
    (text) => renameSync(server.write("rules.lua.new", text), rules),
    (text) => {
      symlinkSync(server.write("real/rules.lua", text), `${rules}.link`);
      renameSync(`${rules}.link`, rules);
    },
    (text) => server.write("real/rules.lua", text),
  ];
  for (const [index, save] of saves.entries()) {
    save(`print("save ${index}") ${hiding("ba"[index % 2])}`);
    await server.waitForLog(new RegExp(`save ${index}[^]*reloaded`));
    assert.deepEqual(await server.objects("timeline:bob"), ["ab"[index % 2]]);
  }
});

test("--watch tries again when a file of a failed load is created or fixed", async (t) => {
  const server = await start(t, { args: ["--watch"] });
  server.write("rules.lua", 'return require("lib.more")');
  await server.waitForLog(/reload refused.*cannot read .*more\.lua/);
  server.write("lib/more.lua", 'error("not yet")');
  await server.waitForLog(/reload refused.*not yet/);
  server.write("lib/more.lua", hiding("b"));
  await reached(server, 2);
  assert.deepEqual(await server.objects("timeline:bob"), ["a"]);
});

test("a reload can turn watching on", async (t) => {
  const server = await start(t);
  server.writeConfig({ ...CONFIG, watch: true });
  await reload(server);
  server.write("rules.lua", hiding("b"));
  await reached(server, 3);
});

test("stopping during a reload answers every caller and exits cleanly", async (t) => {
  const server = await start(t);
  server.write("rules.lua", 'print("loading") while true do end');
  const socket = await server.socket("tcp");
  await socket.send(encodeCommand("AUTH", SECRET) + encodeCommand("SERVER.RELOAD"));
  await server.waitForLog(/loading/);
  server.process.child.kill("SIGHUP");
  await server.stop();

  assert.equal(await socket.reply(), "+OK");
  assert.match(await socket.reply(), /^-ERR .*reload refused/);
});
