import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertKeys, FEEDS, note, notes, range, refused, runCli, startServer, temporaryFolder } from "../support/index.mjs";

const ANY_PORTS = ["--http", "127.0.0.1:0", "--tcp", "127.0.0.1:0"];

/** Posts from several connections, calls `interrupt` in the thick of it, and returns what was acknowledged. */
async function postUntilInterrupted(server, interrupt) {
  const redis = server.redis();
  const overTcp = (activity) => redis.json("FEED.ADD", "user:ann", activity);
  const overHttp = (activity) => server.add("user:ann", activity);
  const acknowledged = [];
  let interrupted;

  await Promise.allSettled(
    range(16, async (writer) => {
      for (const i of range(50)) {
        const post = writer % 2 === 0 ? overTcp : overHttp;
        acknowledged.push((await post(note(`${writer}-${i}`, { to: ["user:copy"] }))).object);
        if (acknowledged.length === 100) interrupted = interrupt();
      }
    }),
  );
  await interrupted;
  assert.ok(acknowledged.length >= 100);
  return acknowledged;
}

test("a restart keeps activities, follows and ids", async (t) => {
  const server = await startServer(t);
  await server.follow("timeline:bob", "user:ann");
  await server.addAll("user:ann", notes(3));
  const before = await server.read("timeline:bob");
  const { change } = await server.status();

  await server.restart();

  assert.equal((await server.status()).change, change);
  await server.addAll("user:ann", notes(3));
  assert.deepEqual((await server.read("timeline:bob")).results, before.results);
});

test("kill -9 loses no acknowledged write, and leaves none half done", async (t) => {
  const server = await startServer(t);
  await server.follow("timeline:bob", "user:ann");

  const acknowledged = await postUntilInterrupted(server, () => server.kill());
  await server.start();

  const kept = await server.objects("timeline:bob", { limit: 1000 });
  assert.deepEqual(
    acknowledged.filter((object) => !kept.includes(object)),
    [],
  );
  assert.deepEqual(await server.objects("user:copy", { limit: 1000 }), kept);
});

for (const signal of ["SIGTERM", "SIGINT"]) {
  test(`${signal} drains: every write that was stored was also answered`, async (t) => {
    const server = await startServer(t);

    const acknowledged = await postUntilInterrupted(server, () => server.stop(signal));
    await server.start();

    assert.deepEqual((await server.objects("user:ann", { limit: 1000 })).sort(), acknowledged.sort());
  });
}

test("idle and half-sent connections do not hold up a stop", async (t) => {
  const server = await startServer(t);
  const sockets = await Promise.all(["http", "http", "tcp", "tcp"].map((listener) => server.socket(listener)));
  await sockets[0].send("GET /healthz HTTP/1.1\r\nHo");
  await sockets[2].send("*2\r\n$4\r\nAU");
  await server.status();

  await server.stop();

  for (const socket of sockets) assert.equal(await socket.rest(), "");
});

test("a second server on the same folder is refused, and the first carries on", async (t) => {
  const server = await startServer(t);

  const second = await server.cli(["serve", ...ANY_PORTS]);

  assert.deepEqual([second.code, second.stdout], [1, ""]);
  assert.ok(second.stderr.includes(server.data), second.stderr);
  assert.equal((await server.add("user:ann", note("a"))).object, "a");
});

test("a port that is taken is named", async (t) => {
  const taken = `127.0.0.1:${(await startServer(t)).httpPort}`;

  const { code, stderr } = await runCli([
    "serve",
    "--data",
    temporaryFolder(t),
    "--http",
    taken,
    "--tcp",
    "127.0.0.1:0",
  ]);

  assert.equal(code, 1);
  assert.ok(stderr.includes(taken), stderr);
});

test("a store of an unknown format is refused and left alone", async (t) => {
  const server = await startServer(t);
  await server.add("user:ann", note("a"));
  await server.stop();
  const path = join(
    server.data,
    readdirSync(server.data).find((name) => /\.(db|sqlite3?)$/.test(name)),
  );
  const database = readFileSync(path);
  const USER_VERSION_OFFSET = 60;
  database.writeUInt32BE(9999, USER_VERSION_OFFSET);
  writeFileSync(path, database);

  const { code, stderr } = await server.cli(["serve", ...ANY_PORTS]);

  assert.equal(code, 1);
  assert.match(stderr, /9999/);
  assert.ok(readFileSync(path).equals(database));
});

test("a configuration that cannot be loaded stops the start, and the error says why", async (t) => {
  const folder = temporaryFolder(t);
  const path = join(folder, "freshet.lua");
  const serve = () => runCli(["serve", "--config", path, "--data", join(folder, "data"), ...ANY_PORTS]);

  for (const [text, reason] of [
    [undefined, /freshet\.lua/],
    ["return {", /freshet\.lua:1/],
    ['return { memroy = "1GB" }', /memroy.*memory/s],
    ['return { feeds = { user = {} }, memory = "1KB" }', /memory/],
    ['return { feeds = { user = {} }, scripts = { "hybird" } }', /hybird/],
  ]) {
    if (text !== undefined) writeFileSync(path, text);
    const { code, stdout, stderr } = await serve();
    assert.deepEqual([code, stdout], [1, ""]);
    assert.match(stderr, reason);
  }
});

test("a mistake on the command line exits with 2, and is named", async (t) => {
  const cwd = temporaryFolder(t);

  for (const args of [["frobnicate"], ["serve", "--frobnicate"], ["token", "--frobnicate"]]) {
    const { code, stderr } = await runCli(args, { cwd });
    assert.equal(code, 2);
    assert.match(stderr, /frobnicate/);
  }
  assert.deepEqual(readdirSync(cwd), []);
});

test("the status counts changes and reads, the same over HTTP and TCP", async (t) => {
  const server = await startServer(t, { config: { feeds: FEEDS, memory: "1MB" } });
  const before = await server.status();
  await server.add("user:ann", note("a"));
  for (let i = 0; i < 3; i++) await server.read("user:ann");

  const status = await server.status();

  assertKeys(await server.redis().json("SERVER.STATUS"), Object.keys(status));
  assertKeys(status.memory, ["budget", "used", "feeds", "views", "inbox_entries", "activities", "evictions"]);
  assert.equal(status.memory.budget, 1024 * 1024);
  assert.equal(status.change, before.change + 1);
  assert.deepEqual(status.reads, { warm: 2, cold: 1 });
});

test("the curl lines that `make run` prints post, follow and read", async (t) => {
  const env = { FRESHET_KEY: undefined, FRESHET_SECRET: undefined };
  const server = await startServer(t, { args: ["--examples"], env });
  await server.process.waitFor("stdout", /(^curl .*\n+){3}/m);

  const replies = server.process.stdout
    .match(/^curl .*/gm)
    .map((line) => JSON.parse(execSync(line, { env: { PATH: process.env.PATH }, stdio: "pipe" })));

  assert.deepEqual(
    replies.at(-1).results.map((activity) => activity.id),
    [replies[0].id],
  );
});

test("a write that finds no room is refused whole, reads go on, and writes resume with room", async (t) => {
  const server = await startServer(t);
  const limitFiles = (bytes) => execSync(`prlimit --pid ${server.process.child.pid} --fsize=${bytes}:`);
  const large = range(100, (i) => note(`n${i}`, { text: "x".repeat(15_000) }));
  await server.add("user:ann", note("before"));

  limitFiles(1_000_000);
  await refused(server.addAll("user:ann", large), { status: 503, detail: /the store failed/ });
  assert.deepEqual(await server.objects("user:ann"), ["before"]);

  limitFiles("unlimited");
  await server.add("user:ann", note("after"));
  await server.restart();
  assert.deepEqual(await server.objects("user:ann"), ["after", "before"]);
});
