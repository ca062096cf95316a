import assert from "node:assert/strict";
import { once } from "node:events";
import test from "node:test";
import { encodeCommand, forbidden, note, range, refused, SECRET, startServer, userToken } from "../support/index.mjs";
import { Mailbox, summary } from "./listeners.mjs";

async function replies(socket, count) {
  const all = [];
  while (all.length < count) all.push(await socket.reply());
  return all;
}

test("ioredis subscribes, hears and unsubscribes", async (t) => {
  const server = await startServer(t);
  const redis = server.redis({ password: userToken("bob") });
  const mailbox = new Mailbox();
  redis.on("message", (channel, text) => mailbox.put([channel, ...summary(JSON.parse(text))]));

  assert.equal(await redis.subscribe("timeline:bob", "user:ann"), 2);
  assert.equal(await redis.subscribe("user:ann"), 2);
  assert.deepEqual(await redis.ping(), ["pong", ""]);
  await server.add("user:ann", note("a"));
  assert.deepEqual(await mailbox.next(), ["user:ann", "+a"]);

  assert.equal(await redis.unsubscribe("user:ann"), 1);
  await server.add("user:ann", note("b"));
  await server.add("timeline:bob", note("c"));
  assert.deepEqual(await mailbox.next(), ["timeline:bob", "+c"]);

  assert.equal(await redis.unsubscribe(), 0);
  assert.equal((await redis.json("FEED.GET", "user:ann")).results.length, 2);
});

test("one refused feed refuses the whole command", async (t) => {
  const server = await startServer(t);
  const redis = server.redis({ password: userToken("bob") });
  await forbidden(redis.subscribe("user:ann", "timeline:ann"));
  await refused(redis.subscribe("no colon"), { field: "feed" });
  assert.equal(await redis.subscribe("user:cy"), 1);

  await refused(redis.subscribe(...range(1000, (i) => `user:${i}`)), { detail: /at most 1000/ });
  assert.equal(await redis.subscribe(...range(999, (i) => `user:${i}`)), 1000);
});

test("in RESP2 it needs AUTH, and a subscriber runs no commands", async (t) => {
  const server = await startServer(t);
  const socket = await server.socket("tcp");
  await socket.send(`SUBSCRIBE user:ann\r\nAUTH ${SECRET}\r\nSUBSCRIBE user:ann\r\nFEED.GET user:ann\r\nQUIT\r\n`);

  assert.match(await socket.reply(), /^-NOAUTH/);
  assert.deepEqual(await replies(socket, 5), ["+OK", "*3", "subscribe", "user:ann", ":1"]);
  assert.match(await socket.reply(), /^-ERR .*HELLO 3/);
  assert.equal(await socket.rest(), "+OK\r\n");
});

test("in RESP3 messages are pushes, between the replies to commands", async (t) => {
  const server = await startServer(t);
  const socket = await server.socket("tcp");
  await socket.send(encodeCommand("HELLO", "3", "AUTH", "default", SECRET) + "UNSUBSCRIBE\r\nSUBSCRIBE user:ann\r\n");
  await replies(socket, 9);
  assert.deepEqual(await replies(socket, 4), [">3", "unsubscribe", "_", ":0"]);
  assert.deepEqual(await replies(socket, 4), [">3", "subscribe", "user:ann", ":1"]);

  await socket.send(encodeCommand("FEED.ADD", "user:ann", JSON.stringify(note("n"))));
  const [added, ...push] = await replies(socket, 5);
  assert.equal(JSON.parse(push.pop()).new[0].id, JSON.parse(added).id);
  assert.deepEqual(push, [">3", "message", "user:ann"]);
});

test("a subscriber is disconnected when the server stops", async (t) => {
  const server = await startServer(t);
  const redis = server.redis();
  await redis.subscribe("user:ann");
  await Promise.all([once(redis, "end"), server.stop()]);
  assert.equal(redis.status, "end");
});

test("one user cannot take all of the server's subscriptions", async (t) => {
  const server = await startServer(t);
  const clientOf = (user) => server.redis({ password: userToken(user) });
  const hogs = range(5, () => clientOf("eve"));
  await Promise.all(hogs.map((hog) => hog.subscribe(...range(1000, (i) => `user:u${i}`))));

  const another = clientOf("eve");
  await assert.rejects(another.subscribe("user:ann"), /at most 5000 subscriptions/);
  assert.equal(await clientOf("bob").subscribe("user:ann"), 1);
  await hogs[0].unsubscribe("user:u0");
  assert.equal(await another.subscribe("user:ann"), 1);
});
