// Clients of the live streams. Each gives a Mailbox, from which a test takes messages in order.
import assert from "node:assert/strict";
import { once } from "node:events";
import { get } from "node:http";
import { createInterface } from "node:readline";
import { KEY, note, SECRET } from "../support/index.mjs";

// Faye's client takes its proxy from these, and ignores no_proxy. LOCAL_FAYE would override its address.
for (const name of ["http_proxy", "HTTP_PROXY", "ws_proxy", "WS_PROXY", "LOCAL_FAYE"]) delete process.env[name];

export class Mailbox {
  #items = [];
  #wake = () => {};

  put = (item) => {
    this.#items.push(item);
    this.#wake();
  };

  async next() {
    while (this.#items.length === 0) await new Promise((resolve) => (this.#wake = resolve));
    return this.#items.shift();
  }
}

export const eventsPath = (feed) => `/api/v1.0/feed/${feed.split(":").map(encodeURIComponent).join("/")}/events/`;

/** Yields { event, id, data }, and lastly { event: "closed" }. Its `ready` is the opening event. */
export async function listen(server, feed, { token = SECRET, lastId, query = "" } = {}) {
  const headers = {
    ...(token !== null && { authorization: `Bearer ${token}` }),
    ...(lastId !== undefined && { "last-event-id": lastId }),
  };
  const request = get(`${server.url}${eventsPath(feed)}${query}`, { headers, agent: false });
  const [response] = await once(request, "response");
  const stream = Object.assign(new Mailbox(), { headers: response.headers, close: () => request.destroy() });
  let fields = {};

  assert.equal(response.statusCode, 200);
  request.on("error", () => {});
  createInterface(response)
    .on("error", () => {})
    .on("close", () => stream.put({ event: "closed" }))
    .on("line", (line) => {
      const [, name, value] = line.match(/^(\w+): (.*)$/s) ?? [];
      if (name !== undefined) fields[name] = value;
      if (line !== "") return;
      if (fields.data !== undefined) stream.put({ event: "message", ...fields, data: JSON.parse(fields.data) });
      fields = {};
    });
  stream.ready = await stream.next();
  assert.equal(stream.ready.event, "ready");
  return stream;
}

/** "+object" for each arrival and "-id" for each departure. */
export const summary = (data) => [...data.new.map(({ object }) => `+${object}`), ...data.deleted.map((id) => `-${id}`)];

let sentinels = 0;

/** Posts a sentinel to the feed, and returns the messages of the stream that came before it. */
export async function messagesSoFar(server, stream, feed) {
  const { object } = await server.add(feed, note(`sentinel${sentinels++}`, { actor: "sentinel" }));
  const messages = [];
  for (;;) {
    const { event, data } = await stream.next();
    assert.equal(event, "message");
    if (data.new[0]?.object === object) return messages;
    messages.push(data);
  }
}

export const heard = async (server, stream, feed) => (await messagesSoFar(server, stream, feed)).flatMap(summary);

export const channelOf = (feed) => `/site-1-feed-${feed.replace(":", "")}`;

const httpRequest = (method, path, headers, body = "") =>
  `${method} ${path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: ${Buffer.byteLength(body)}\r\n` +
  `${headers.map((header) => `${header}\r\n`).join("")}\r\n${body}`;

/** Bayeux by plain POSTs, one step at a time. */
export class Poller {
  static async open(server) {
    const poller = Object.assign(new Poller(), { server });
    const [{ clientId }] = await poller.send({ channel: "/meta/handshake", version: "1.0" });
    return Object.assign(poller, { clientId });
  }

  send(...messages) {
    return this.server.as(null).post(
      "/faye",
      messages.map((message) => ({ clientId: this.clientId, ...message })),
    );
  }

  async subscribe(feed, signature = SECRET, subscription = channelOf(feed)) {
    return (await this.send({ channel: "/meta/subscribe", subscription, ext: { api_key: KEY, signature } }))[0];
  }

  /** For a raw socket. */
  get connectRequest() {
    return httpRequest("POST", "/faye", [], JSON.stringify({ channel: "/meta/connect", clientId: this.clientId }));
  }

  connect(advice) {
    return this.send({ channel: "/meta/connect", connectionType: "long-polling", advice });
  }
}

export const eventsRequest = (feed, token = SECRET) =>
  httpRequest("GET", eventsPath(feed), [`Authorization: Bearer ${token}`]);

export const UPGRADE = httpRequest("GET", "/faye", [
  "Connection: Upgrade",
  "Upgrade: websocket",
  "Sec-WebSocket-Version: 13",
  "Sec-WebSocket-Key: AAECAwQFBgcICQoLDA0ODw==",
]);

/** A client's text frame, masked with zeros. */
export function textFrame(text) {
  const length = Buffer.byteLength(text);
  const size = length < 126 ? [0x80 | length] : [0xfe, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.from([0x81, ...size, 0, 0, 0, 0]), Buffer.from(text)]);
}
