import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { forbidden, note, noteAt, refused, runCli, startServer, temporaryFolder } from "../support/index.mjs";

const NO_CREDENTIALS = { FRESHET_KEY: undefined, FRESHET_SECRET: undefined };

function storedCredentials(server) {
  const text = readFileSync(join(server.data, "credentials"), "utf8");
  return { key: text.match(/^FRESHET_KEY=(.+)$/m)[1], secret: text.match(/^FRESHET_SECRET=(.+)$/m)[1] };
}

async function makeToken(server, ...args) {
  const { code, stdout, stderr } = await server.cli(["token", ...args]);
  assert.equal(code, 0, stderr);
  assert.match(stdout, /^[\w-]+\.[\w-]+\.[\w-]+\n$/);
  return stdout.trim();
}

const claimsOf = (token) => JSON.parse(Buffer.from(token.split(".")[1], "base64url"));

test("the first start generates credentials that only their owner can read, and keeps them", async (t) => {
  const server = await startServer(t, { env: NO_CREDENTIALS });
  const { key, secret } = storedCredentials(server);
  await server.stream(secret, key).feed("user", "ann").addActivity(note("a"));
  assert.ok(!(server.log + server.process.stdout).includes(secret));

  await server.restart();

  assert.equal(statSync(join(server.data, "credentials")).mode & 0o777, 0o600);
  assert.deepEqual(await server.as(secret).objects("user:ann"), ["a"]);
  await refused(server.as("").read("user:ann"), { status: 401 });
});

test("each data folder gets a secret of its own", async (t) => {
  const servers = [await startServer(t, { env: NO_CREDENTIALS }), await startServer(t, { env: NO_CREDENTIALS })];

  const [first, second] = servers.map((server) => storedCredentials(server).secret);

  assert.notEqual(first, second);
  assert.ok(first.length >= 32);
});

test("credentials in the environment replace the stored ones, and activities keep their ids", async (t) => {
  const server = await startServer(t, { env: NO_CREDENTIALS });
  const old = server.as(storedCredentials(server).secret);
  const { id } = await old.add("user:ann", noteAt("a", 1));

  await server.restart({ env: {} });

  await refused(old.read("user:ann"), { status: 401 });
  assert.equal((await server.add("user:ann", noteAt("a", 1))).id, id);
});

test("a short secret stops the start", async (t) => {
  const args = ["serve", "--data", temporaryFolder(t), "--http", "127.0.0.1:0", "--tcp", "127.0.0.1:0"];

  const { code, stderr } = await runCli(args, { env: { FRESHET_SECRET: "fifteen-bytes.." } });

  assert.equal(code, 1);
  assert.match(stderr, /FRESHET_SECRET.*16/);
});

test("`freshet token` makes a server token from the data folder's secret", async (t) => {
  const server = await startServer(t, { env: NO_CREDENTIALS });

  const api = server.as(await makeToken(server));

  await api.addToMany(["timeline:bob"], note("a"));
  assert.deepEqual(await api.objects("timeline:bob"), ["a"]);
});

test("`freshet token --user` makes a token that the Stream client takes", async (t) => {
  const server = await startServer(t);

  const client = server.stream(await makeToken(server, "--user", "ann"));

  assert.equal((await client.feed("user").addActivity({ verb: "post", object: "a" })).actor, "SU:ann");
  await forbidden(client.feed("timeline", "bob").get());
});

test("`freshet token` narrows by feed, resource, action and time", async (t) => {
  const server = await startServer(t);
  const earliest = Math.floor(Date.now() / 1000);

  const token = await makeToken(
    server,
    "--feed",
    "user:ann",
    "--resource",
    "feed",
    "--action",
    "read",
    "--expires",
    "1h",
  );

  const { exp, iat, ...scope } = claimsOf(token);
  assert.deepEqual(scope, { resource: "feed", action: "read", feed_id: "userann" });
  assert.ok(exp >= earliest + 3600 && exp <= Date.now() / 1000 + 3601);
  assert.deepEqual(await server.as(token).objects("user:ann"), []);
  await forbidden(server.as(token).add("user:ann", note("a")));
});

test("`freshet token` prints no token for options that make no sense", async (t) => {
  const folder = temporaryFolder(t);

  for (const args of [
    ["--user", "ann", "--feed", "user:ann"],
    ["--feed", "ann"],
    ["--expires", "soon"],
    ["--resource", "feed,folower"],
    ["--action", "post"],
  ]) {
    const { code, stdout, stderr } = await runCli(["token", "--data", folder, ...args]);
    assert.deepEqual([code, stdout], [2, ""]);
    assert.ok(stderr.includes(args.at(-2)), stderr);
  }
});
