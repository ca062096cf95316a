import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { FEEDS, note, notes, range, runCli, startServer, temporaryFolder } from "../support/index.mjs";

const start = (t, config) => startServer(t, { config: { feeds: FEEDS, ...config } });
const importText = (server, input) => server.cli(["import", "follows", "-"], { input });

test("an offline import is there when the server starts", async (t) => {
  const server = await start(t, { feeds: { ...FEEDS, club: {} } });
  await server.stop();
  const file = server.write("edges.txt.gz", gzipSync("bob ann\nbob club:rowing\n"));

  const { code, stdout } = await server.cli(["import", "follows", file, "--config", server.configPath]);
  assert.equal(code, 0);
  assert.match(stdout, /^Imported 2 follows /);

  await server.start();
  assert.deepEqual((await server.following("timeline:bob")).sort(), ["club:rowing", "user:ann"]);
});

test("beside a running server, a warm timeline gains the whole history and later posts", async (t) => {
  const server = await start(t);
  await server.addAll("user:ann", notes(1000));
  await server.addAll("user:ann", notes(50, "m", 1000));
  assert.deepEqual(await server.objects("timeline:bob"), []);

  assert.equal((await importText(server, "bob ann\n")).code, 0);
  await server.add("user:ann", note("later"));

  const objects = (await server.pages("timeline:bob", { limit: 500 })).flatMap((page) => page.results);
  assert.equal(objects.length, 1051);
  assert.deepEqual([objects[0].object, objects.at(-1).object], ["later", "n0"]);
});

test("importing again changes nothing, and succeeds", async (t) => {
  const server = await start(t);
  const text = range(7, (i) => `1 ${i}\n`).join("");
  await importText(server, text);
  const { code, stdout } = await importText(server, text);

  assert.equal(code, 0);
  assert.match(stdout, /^Imported 0 follows /);
  assert.match(stdout, /^Skipped 7: already following \(lines 1, 2, 3, 4, 5, \.\.\.\)$/m);
  assert.equal((await server.following("timeline:1")).length, 7);
});

test("one id on both sides is a follow, but one feed on both sides is not", async (t) => {
  const server = await start(t);
  const { code, stdout } = await importText(server, "7 7\nuser:7 user:7\n7 7\n");

  assert.equal(code, 0);
  assert.match(stdout, /^Skipped 1: a feed cannot follow itself \(line 2\)$/m);
  assert.match(stdout, /^Skipped 1: already following \(line 3\)$/m);
  assert.deepEqual(await server.followers("user:7"), ["timeline:7"]);
});

test("what the engine turns down is reported with its line and reason", async (t) => {
  const server = await start(t, { scripts: [["follow_cap", { max: 1 }]] });
  const { code, stdout } = await importText(server, "# follows\n1 2\n3 nosuch:4\n1 5\n");

  assert.equal(code, 1);
  assert.match(stdout, /not a possible follow \(line 3\)\n {2}line 3: .*nosuch/);
  assert.match(stdout, /refused by a script \(line 4\)\n {2}line 4: .*(cap|at most 1)/);
  assert.deepEqual(await server.following("timeline:1"), ["user:2"]);
});

for (const [limit, count, padding] of [
  ["pairs", 50_010, ""],
  ["bytes", 6000, "x".repeat(200)],
]) {
  test(`a file with more ${limit} than one batch holds keeps its line numbers`, async (t) => {
    const server = await start(t);
    const lines = range(count, (i) => `${i}${padding} ${i % 10}${padding}\n`);
    const { code, stdout } = await importText(server, lines.join("") + lines[0]);

    assert.equal(code, 0);
    assert.match(stdout, new RegExp(`^Imported ${count} follows `));
    assert.match(stdout, new RegExp(`already following \\(line ${count + 1}\\)`));
    assert.deepEqual(await server.following(`timeline:${count - 1}${padding}`), [`user:9${padding}`]);
  });
}

test("a line that truncation cut short is not imported", async (t) => {
  const server = await start(t);
  const stored = gzipSync(`${range(30, (i) => `${i} 1\n`).join("")}99 123456\n`, { level: 0 });
  const { code, stderr } = await importText(server, stored.subarray(0, stored.indexOf("456")));

  assert.equal(code, 1);
  assert.match(stderr, /line 31: the gzip data is truncated/);
  assert.deepEqual(await server.following("timeline:99"), []);
});

test("a file that cannot be read leaves no data folder behind", async (t) => {
  const folder = temporaryFolder(t);
  const data = join(folder, "data");
  for (const [file, message] of [
    [join(folder, "absent.txt"), /absent\.txt: No such file/],
    [folder, /Is a directory/],
  ]) {
    const { code, stderr } = await runCli(["import", "follows", file, "--data", data]);
    assert.equal(code, 1);
    assert.match(stderr, message);
  }
  assert.ok(!existsSync(data));
});

test("wrong usage exits with 2, and --help shows examples", async (t) => {
  const cwd = temporaryFolder(t);
  for (const args of [[], ["follows"], ["likes", "x"], ["follows", "x", "y"], ["follows", "x", "--nope"]]) {
    assert.equal((await runCli(["import", ...args], { cwd })).code, 2, args.join(" "));
  }
  const { code, stdout } = await runCli(["import", "--help"]);
  assert.equal(code, 0);
  assert.match(stdout, /freshet import follows edges\.txt\.gz/);
});
