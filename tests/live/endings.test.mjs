// Every way in which a stream ends.
import assert from "node:assert/strict";
import { once } from "node:events";
import test from "node:test";
import { assertError, FEEDS, note, range, SECRET, startServer, userToken } from "../support/index.mjs";
import { channelOf, eventsRequest, heard, listen, Poller, textFrame, UPGRADE } from "./listeners.mjs";

const ANN = "user:ann";

async function assertEnded(stream, expected) {
  const { event, data } = await stream.next();
  assert.equal(event, "end");
  assertError(data, expected);
  assert.equal((await stream.next()).event, "closed");
}

/** For each framing, a listener and the bytes that subscribe to ANN on it. */
async function openings(server) {
  const { clientId } = await Poller.open(server);
  const message = { channel: "/meta/subscribe", clientId, subscription: channelOf(ANN), ext: { signature: SECRET } };
  return [
    ["http", Buffer.from(eventsRequest(ANN)), /event: ready/],
    ["tcp", Buffer.from(`AUTH ${SECRET}\r\nSUBSCRIBE ${ANN}\r\n`), /:1\r\n/],
    ["http", Buffer.concat([Buffer.from(UPGRADE), textFrame(JSON.stringify(message))]), /"successful":true/],
  ];
}

async function subscribedSockets(server) {
  const sockets = [];
  for (const [listener, bytes, confirmation] of await openings(server)) {
    const raw = await server.socket(listener);
    let text = "";
    const confirmed = new Promise((resolve) =>
      raw.socket.on("data", (more) => text.length < 4096 && confirmation.test((text += more)) && resolve()),
    );
    await raw.send(bytes);
    await confirmed;
    sockets.push(raw);
  }
  return sockets;
}

test("an expired token ends its subscriptions, unless it was renewed", async (t) => {
  const server = await startServer(t);
  const poller = await Poller.open(server);
  const token = userToken("bob", { exp: Math.ceil(Date.now() / 1000) + 2 });
  const redis = server.redis({ password: token });
  const disconnected = once(redis, "end");
  await redis.subscribe(ANN);
  await poller.subscribe(ANN, token);
  await poller.subscribe("user:cy", token);
  await poller.subscribe("user:cy", userToken("bob"));

  await assertEnded(await listen(server, ANN, { token }), { status: 401, detail: /expired/ });
  await disconnected;
  const [notice] = await poller.connect();
  assert.deepEqual([notice.channel, notice.subscription], ["/meta/unsubscribe", channelOf(ANN)]);
  assert.match(notice.error, /^403::.*expired/);

  await server.add(ANN, note("n"));
  await server.add("user:cy", note("n"));
  assert.equal((await poller.connect())[0].data.feed, "user:cy");
});

test("a reload applies to open streams, and ends those that lose access", async (t) => {
  const server = await startServer(t, { config: { feeds: { ...FEEDS, tag: { read: "any" } } } });
  const token = userToken("bob");
  const [closed, removed, kept] = await Promise.all(
    [ANN, "tag:x", "timeline:bob"].map((feed) => listen(server, feed, { token })),
  );
  server.write("rule.lua", `return { visible = function(activity) return activity.object ~= "hidden" end }`);
  server.writeConfig({
    feeds: { user: { read: "owner" }, timeline: { ...FEEDS.timeline, own: "user" } },
    scripts: ["./rule.lua"],
  });
  await server.post("/admin/reload");
  await server.addAll("user:bob", [note("hidden"), note("own")]);
  await server.add(ANN, note("no longer public"));

  assert.deepEqual(await heard(server, kept, "timeline:bob"), ["+own"]);
  await assertEnded(closed, { status: 403 });
  await assertEnded(removed, { code: 6 });
});

test("a consumer that does not read is dropped, and the others miss nothing", async (t) => {
  const server = await startServer(t);
  const stalled = await subscribedSockets(server);
  const poller = await Poller.open(server);
  const reading = await listen(server, ANN);
  await poller.subscribe(ANN);
  for (const { socket } of stalled) socket.pause();

  // Well past the limit and what the kernel buffers.
  const batch = range(10, (i) => note(`n${i}`, { padding: "x".repeat(100_000) }));
  for (const round of range(20)) {
    await server.addAll(ANN, batch);
    assert.equal((await reading.next()).data.new.length, batch.length, `round ${round}`);
  }
  assert.equal((await poller.connect())[0].advice.reconnect, "handshake");
  for (const raw of stalled) {
    raw.socket.resume();
    assert.ok((await raw.rest()).length < 19_000_000);
  }
});

test("clients may vanish at any byte, and while messages are on their way", async (t) => {
  const server = await startServer(t, { config: { feeds: FEEDS, memory: "16KB" } });
  const steady = await listen(server, ANN);
  const posted = [];

  for (const step of range(40)) {
    const poller = await Poller.open(server);
    await poller.subscribe(ANN);
    const all = [...(await openings(server)), ["http", Buffer.from(poller.connectRequest)]];
    const sockets = await Promise.all(all.map(([listener]) => server.socket(listener)));
    await Promise.all(all.map(([, bytes], i) => sockets[i].send(bytes.subarray(0, (bytes.length * (step + 1)) / 20))));

    const adding = server.add(ANN, note(`n${step}`, { padding: "x".repeat(20_000) }));
    if (step % 4 >= 2) await adding;
    for (const { socket } of sockets) socket[step % 2 === 0 ? "resetAndDestroy" : "destroy"]();
    posted.push(`+${(await adding).object}`);
  }
  assert.deepEqual(await heard(server, steady, ANN), posted);
});

test("stopping the server ends every kind of stream", async (t) => {
  const server = await startServer(t);
  const sockets = await subscribedSockets(server);
  const stream = await listen(server, ANN);
  const poller = await Poller.open(server);
  const poll = await server.socket("http");
  await poll.send(poller.connectRequest);
  await poller.subscribe(ANN);

  await server.stop();
  await assertEnded(stream, { status: 503, detail: /shutting down/ });
  assert.equal(JSON.parse((await poll.response()).text)[0].channel, "/meta/connect");
  await Promise.all(sockets.map((socket) => socket.rest()));
});
