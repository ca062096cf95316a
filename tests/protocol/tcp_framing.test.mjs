import assert from "node:assert/strict";
import { test } from "node:test";
import { encodeCommand, note, range, SECRET, startServer } from "../support/index.mjs";

async function signedIn(server) {
  const socket = await server.socket("tcp");
  await socket.send(encodeCommand("AUTH", SECRET));
  assert.equal(await socket.reply(), "+OK");
  return socket;
}

test("a command may be split at any byte", async (t) => {
  const server = await startServer(t);
  const [socket, other] = [await signedIn(server), server.redis()];

  for (const byte of Buffer.from(encodeCommand("FEED.ADD", "user:ann", JSON.stringify(note("é"))))) {
    await socket.send(Buffer.of(byte));
    await other.ping(); // a turn of the server's loop, in which it reads that byte alone
  }

  assert.equal(JSON.parse(await socket.reply()).object, "é");
});

test("commands typed by hand work, and empty ones are skipped", async (t) => {
  const socket = await (await startServer(t)).socket("tcp");

  await socket.send(`AUTH ${SECRET}\r\n\r\n*0\r\nPING\nFEED.GET  user:ann LIMIT 1\r\n`);

  assert.deepEqual([await socket.reply(), await socket.reply()], ["+OK", "+PONG"]);
  assert.deepEqual(JSON.parse(await socket.reply()).results, []);
});

test("broken framing is refused at once, after the replies that were due", async (t) => {
  const server = await startServer(t);

  for (const bytes of [
    "*100000000\r\n",
    "*99999999999999999999999\r\n",
    "*x\r\n",
    "*1\r\n$4000000000\r\n",
    "*1\r\n$-5\r\n",
    "*1\r\n$\r\n",
    "*1\r\n:4\r\n",
    "*1\r\n*1\r\n",
    "*1\r\n$4\r\nPINGxx",
  ]) {
    const socket = await signedIn(server);
    await socket.send(encodeCommand("FEED.ADD", "user:ann", JSON.stringify(note("due"))) + bytes);

    assert.equal(JSON.parse(await socket.reply()).object, "due");
    assert.match(await socket.rest(), /^-ERR [^\r\n]+\r\n$/, JSON.stringify(bytes));
  }
});

test("a line that never ends gets the connection closed", async (t) => {
  const server = await startServer(t);

  for (const start of ["PING ", "*", "*1\r\n$"]) {
    const socket = await signedIn(server);
    await socket.send(start + "1".repeat(8 * 1024 * 1024));
    assert.match(await socket.rest(), /^(-ERR |$)/);
  }
});

test("line breaks in a command's name cannot forge a reply", async (t) => {
  const socket = await signedIn(await startServer(t));

  await socket.send(encodeCommand("NO\r\n+OK") + encodeCommand("PING"));

  assert.match(await socket.reply(), /^-ERR /);
  assert.equal(await socket.reply(), "+PONG");
});

test("QUIT waits for earlier commands, and later ones do not run", async (t) => {
  const server = await startServer(t);
  const socket = await signedIn(server);
  const add = (object) => encodeCommand("FEED.ADD", "user:ann", JSON.stringify(note(object)));

  await socket.send(add("before") + encodeCommand("QUIT") + add("after"));

  assert.equal(JSON.parse(await socket.reply()).object, "before");
  assert.equal(await socket.rest(), "+OK\r\n");
  assert.deepEqual(await server.objects("user:ann"), ["before"]);
});

test("a client that stops reading holds up nobody, and later gets every reply", async (t) => {
  const server = await startServer(t);
  await server.addAll(
    "user:ann",
    range(10, (i) => note(`n${i}`, { text: "x".repeat(10_000) })),
  );
  const stalled = await signedIn(server);
  stalled.socket.pause();

  await stalled.send(encodeCommand("FEED.GET", "user:ann").repeat(200));
  await server.add("user:bob", note("meanwhile"));
  assert.deepEqual(await server.objects("user:bob"), ["meanwhile"]);

  stalled.socket.resume();
  for (let i = 0; i < 200; i++) assert.equal(JSON.parse(await stalled.reply()).results.length, 10);
});

test("clients that leave with commands under way harm nobody", async (t) => {
  const server = await startServer(t);

  for (const i of range(20)) {
    const socket = await signedIn(server);
    const add = encodeCommand("FEED.ADD", `user:u${i}`, JSON.stringify(note("a")));
    await socket.send(encodeCommand("FEED.GET", `timeline:u${i}`).repeat(i % 3) + add.repeat(5) + add.slice(0, -9));
    if (i % 2 === 0) socket.close();
    else socket.socket.resetAndDestroy();
  }

  assert.equal((await server.add("user:ann", note("after"))).object, "after");
});

test("a pipeline has at most eight cold pages in the making", async (t) => {
  const server = await startServer(t);
  await server.addAll(
    "user:ann",
    range(20, (i) => note(`n${i}`, { text: "x".repeat(50_000) })),
  );
  const stalled = await signedIn(server);

  await stalled.send(encodeCommand("FEED.GET", "user:ann", "EXPLAIN", "true").repeat(40));

  const sources = [];
  for (let i = 0; i < 40; i++) sources.push(JSON.parse(await stalled.reply()).explain.served_from);
  assert.equal(sources[0], "store");
  assert.deepEqual(new Set(sources.slice(8)), new Set(["memory"]));
});

test("large writes that wait for room still take effect in order", async (t) => {
  const server = await startServer(t);
  const socket = await signedIn(server);
  const objects = range(12, (i) => `n${i}`);
  const add = (object) => encodeCommand("FEED.ADD", "user:ann", JSON.stringify(note(object, { text: "x".repeat(100_000) })));

  await socket.send(objects.map(add).join(""));

  for (const object of objects) assert.equal(JSON.parse(await socket.reply()).object, object);
  assert.deepEqual(await server.objects("user:ann"), objects.reverse());
});
