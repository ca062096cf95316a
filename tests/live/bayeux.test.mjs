import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import test from "node:test";
import { runInNewContext } from "node:vm";
import { KEY, note, range, refused, SECRET, serverToken, startServer, userToken } from "../support/index.mjs";
import { channelOf, listen, Mailbox, Poller, summary, textFrame, UPGRADE } from "./listeners.mjs";

const HANDSHAKE = { channel: "/meta/handshake", version: "1.0", id: "1" };
const deliveries = (replies) => replies.filter(({ data }) => data).flatMap(({ data }) => summary(data));

/** Runs `use` with the official client, which has to disconnect while the server is still there. */
async function withClient(server, token, transport, use) {
  const client = server.stream(token);
  const faye = client.getFayeClient();
  if (transport !== "websocket") faye.disable("websocket");
  try {
    await use(client, faye);
    assert.equal(faye._dispatcher.connectionType, transport);
  } finally {
    await faye.disconnect();
  }
}

for (const transport of ["websocket", "long-polling"]) {
  for (const [kind, token, feedToken] of [
    ["the secret", SECRET],
    ["a read-only feed token", null, serverToken({ action: "read", feed_id: "timelinebob" })],
    ["a user token", userToken("bob")],
  ]) {
    test(`the official client subscribes over ${transport} with ${kind}`, async (t) => {
      const server = await startServer(t);
      await server.follow("timeline:bob", "user:ann");
      await withClient(server, token, transport, async (client) => {
        const mailbox = new Mailbox();
        await client.feed("timeline", "bob", feedToken).subscribe(mailbox.put);

        const { id } = await server.add("user:ann", note("n"));
        await server.remove("user:ann", id);
        assert.deepEqual([await mailbox.next(), await mailbox.next()].flatMap(summary), ["+n", `-${id}`]);
        await assert.rejects(
          async () => client.feed("timeline", "eve", feedToken ?? userToken("bob")).subscribe(mailbox.put),
          { code: 403 },
        );
      });
    });
  }

  test(`over ${transport}, a client that the server has forgotten subscribes again`, async (t) => {
    const server = await startServer(t);
    await withClient(server, SECRET, transport, async (client, faye) => {
      const [mailbox, subscriptions] = [new Mailbox(), new Mailbox()];
      await client.feed("user", "ann").subscribe(mailbox.put);
      faye.addExtension({
        incoming(message, pass) {
          if (message.channel === "/meta/subscribe") subscriptions.put(message);
          pass(message);
        },
      });
      await server.post("/faye", [{ channel: "/meta/disconnect", clientId: faye._dispatcher.clientId }]);
      while (!(await subscriptions.next()).successful);

      await server.add("user:ann", note("n"));
      assert.deepEqual(summary(await mailbox.next()), ["+n"]);
    });
  });
}

test("a browser shakes hands by JSONP, and goes on with forms", async (t) => {
  const server = await startServer(t);
  const anyone = server.as(null);
  const script = await anyone.request("GET", "/faye/", {
    query: { message: JSON.stringify([HANDSHAKE]), jsonp: "__jsonp1__" },
  });
  assert.match(script.headers["content-type"], /^text\/javascript/);
  const { clientId, ...reply } = JSON.parse(runInNewContext(script.text, { __jsonp1__: JSON.stringify }))[0];
  assert.match(clientId, /^[0-9a-f]{40}$/);
  assert.deepEqual(reply, {
    ...HANDSHAKE,
    successful: true,
    supportedConnectionTypes: ["websocket", "long-polling", "cross-origin-long-polling", "callback-polling"],
    advice: { reconnect: "retry", interval: 0, timeout: 30000 },
  });

  const origin = "https://app.example";
  const ext = { signature: SECRET };
  const message = { channel: "/meta/subscribe", clientId, subscription: channelOf("user:é"), ext };
  const form = { body: `message=${encodeURIComponent(JSON.stringify([message]))}` };
  const preflight = await anyone.request("OPTIONS", "/faye", { headers: { origin } });
  const posted = await anyone.request("POST", "/faye", { ...form, headers: { origin, "content-type": "text/plain" } });
  assert.match(preflight.headers["access-control-allow-headers"], /pragma/);
  assert.equal(posted.body[0].successful, true);
  for (const { headers } of [preflight, posted]) {
    assert.equal(headers["access-control-allow-origin"], origin);
    assert.equal(headers["access-control-allow-credentials"], "true");
  }
});

test("malformed requests are refused", async (t) => {
  const server = await startServer(t);
  for (const jsonp of ["", "a.b", "f(1);g", "1st", "<b>", "a\n", "a".repeat(65)]) {
    await refused(server.get("/faye", { message: JSON.stringify(HANDSHAKE), jsonp }), { field: "jsonp" });
  }
  for (const body of ["", "[", "[1]", "[{}]", "other=1", "message=%zz", range(201, () => HANDSHAKE)]) {
    await refused(server.post("/faye", body), { field: "message" });
  }
  await refused(server.get("/faye"), { field: "message" });
  await refused(server.post("/faye", [{ ...HANDSHAKE, id: "x".repeat(70_000) }]), { status: 413 });
  await refused(server.delete("/faye"), { status: 405 });
});

test("a subscription needs a channel of a feed, and a token that may read it", async (t) => {
  const server = await startServer(t);
  const poller = await Poller.open(server);
  const subscribe = async (subscription, ext) =>
    (await poller.send({ channel: "/meta/subscribe", subscription, ext }))[0];

  for (const ext of [undefined, { signature: "a.b.c" }, { signature: SECRET, api_key: "another" }]) {
    assert.match((await subscribe(channelOf("user:ann"), ext)).error, /^403::/);
  }
  for (const channel of ["/**", "/site-1-feed-user*", "/site-1-feed-no1", "/site-1-feed-user", ["/a"], undefined]) {
    assert.match((await subscribe(channel, { api_key: KEY, signature: SECRET })).error, /^400::/);
  }
  assert.match((await poller.send({ channel: channelOf("user:ann"), data: {} }))[0].error, /^403::/);

  const channel = "/site-any-app-feed-timeline_aggregateda-feed-b";
  assert.equal((await subscribe(channel, { signature: userToken("a-feed-b") })).successful, true);
  await server.add("timeline_aggregated:a-feed-b", note("n"));
  const [delivery] = await poller.connect();
  assert.deepEqual([delivery.channel, delivery.data.feed], [channel, "timeline_aggregated:a-feed-b"]);
});

test("messages are kept between polls, and when a poll is abandoned", async (t) => {
  const server = await startServer(t);
  const poller = await Poller.open(server);
  await poller.subscribe("user:ann");
  await server.add("user:ann", note("between"));
  assert.deepEqual(deliveries(await poller.connect()), ["+between"]);

  const socket = await server.socket("http");
  await socket.send(poller.connectRequest);
  await server.status();
  socket.close();
  await once(socket.socket, "close");
  await server.add("user:ann", note("abandoned"));
  assert.deepEqual(deliveries(await poller.connect()), ["+abandoned"]);
});

test("a connect ends at its timeout, or at once in a batch", async (t) => {
  const server = await startServer(t);
  const poller = await Poller.open(server);
  await poller.subscribe("user:ann");
  await poller.subscribe("user:cy");
  assert.equal((await poller.connect({ timeout: 5 }))[0].successful, true);

  const replies = await poller.send(
    { channel: "/meta/connect", id: "a" },
    { channel: "/meta/unsubscribe", id: "b", subscription: channelOf("user:ann") },
  );
  assert.deepEqual(
    replies.map(({ id, successful }) => `${id} ${successful}`),
    ["a true", "b true"],
  );
  await server.add("user:ann", note("unsubscribed"));
  await server.add("user:cy", note("subscribed"));
  assert.deepEqual(deliveries(await poller.connect()), ["+subscribed"]);

  await poller.send({ channel: "/meta/disconnect" });
  assert.equal((await poller.connect())[0].advice.reconnect, "handshake");
});

test("a WebSocket alone is enough, and a bad message closes it", async (t) => {
  const server = await startServer(t);
  const socket = await server.socket("http");
  await socket.send(Buffer.concat([Buffer.from(UPGRADE), textFrame(JSON.stringify([HANDSHAKE])), textFrame("[")]));

  const { status, headers } = await socket.response();
  const key = `${UPGRADE.match(/Key: (\S+)/)[1]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`;
  assert.deepEqual([status, headers["sec-websocket-accept"]], [101, createHash("sha1").update(key).digest("base64")]);
  assert.match(await socket.rest(), /"clientId":"[0-9a-f]{40}"/);

  const older = await server.socket("http");
  await older.send(UPGRADE.replace("Version: 13", "Version: 8"));
  assert.equal((await older.response()).status, 400);
});

test("a held connect keeps nothing large for a client without a token", async (t) => {
  const server = await startServer(t);
  const poller = await Poller.open(server);
  const connect = (fields) => poller.send({ channel: "/meta/connect", advice: { timeout: 1 }, ...fields });
  const bulk = range(10_000, () => []);

  for (const id of [bulk, { bulk }, "x".repeat(129)]) await refused(connect({ id }), { field: "message" });
  const [reply] = await connect({ id: 7, subscription: bulk });
  assert.deepEqual([reply.id, reply.successful, "subscription" in reply], [7, true, false]);
});

test("clients that never collect share one limit, which spares those with little waiting", async (t) => {
  const server = await startServer(t);
  const subscribed = async (feed) => {
    const poller = await Poller.open(server);
    await poller.subscribe(feed, userToken("eve"));
    return poller;
  };
  const idle = [];
  for (let i = 0; i < 150; i++) idle.push(await subscribed("user:eve"));
  const modest = await subscribed("user:ann");
  const last = await listen(server, "user:eve");

  await server.addAll("user:eve", range(16, (i) => note(`n${i}`, { text: "x".repeat(120_000) })));
  await last.next();
  await server.add("user:ann", note("small"));
  assert.deepEqual(deliveries(await modest.connect()), ["+small"]);
  // Subscribers are served in no fixed order, so any of them may be the ones past the limit.
  const kept = [];
  for (const poller of idle) {
    const messages = await poller.connect({ timeout: 0 });
    if (messages[0].advice?.reconnect !== "handshake") kept.push(deliveries(messages).length);
  }
  assert.ok(kept.length > 100 && kept.length < 150, `${kept.length} were kept`);
  assert.deepEqual(new Set(kept), new Set([16]));
});
