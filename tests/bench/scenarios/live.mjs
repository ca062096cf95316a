// From sending one post until the last of many subscribers, each on its own connection, has it. Pages are
// read at full speed meanwhile. The time includes the commit, and this script's reading of every socket.
import { connect } from "node:net";
import { channelOf, eventsRequest, Poller, textFrame, UPGRADE } from "../../live/listeners.mjs";
import { note, range, userToken } from "../../support/index.mjs";
import { httpPages, startFreshet, warmed } from "../freshet.mjs";
import { median, number } from "../report.mjs";

const SUBSCRIBERS = 10_000;
const AT_ONCE = 500;
const READING_SECONDS = 4;
const AUTHOR = "user:live-author";

const fan = (index) => `live-fan${index}`;

/** Each gives the bytes that subscribe, and text that confirms it. */
const FRAMINGS = {
  SSE: async (_, feed, token) => [eventsRequest(feed, token), "event: ready"],
  async WebSocket(server, feed, signature) {
    const { clientId } = await Poller.open(server);
    const message = { channel: "/meta/subscribe", clientId, subscription: channelOf(feed), ext: { signature } };
    return [Buffer.concat([Buffer.from(UPGRADE), textFrame(JSON.stringify(message))]), '"successful":true'];
  },
};

class Audience {
  #buffer = Buffer.alloc(64 * 1024);
  #sockets = [];
  #awaited = { count: 0 };

  /** Resolves once `count` more reads have brought this text. */
  hears(text, count) {
    return new Promise((resolve, reject) => (this.#awaited = { text: Buffer.from(text), count, resolve, reject }));
  }

  join(port, bytes) {
    const callback = (length) => {
      const awaited = this.#awaited;
      if (this.#buffer.subarray(0, length).includes(awaited.text) && --awaited.count === 0) awaited.resolve();
    };
    const socket = connect({ host: "127.0.0.1", port, onread: { buffer: this.#buffer, callback } });
    socket.on("error", (error) => this.#awaited.reject(error));
    socket.on("end", () => this.#awaited.reject(new Error("a subscriber was disconnected")));
    socket.write(bytes);
    this.#sockets.push(socket);
  }

  leave() {
    for (const socket of this.#sockets.splice(0)) socket.resetAndDestroy();
  }
}

async function gather(server, audience, framing, feedOf) {
  for (let first = 0; first < SUBSCRIBERS; first += AT_ONCE) {
    const openings = await Promise.all(
      range(AT_ONCE, (i) => FRAMINGS[framing](server, feedOf(first + i), userToken(fan(first + i)))),
    );
    const confirmed = audience.hears(openings[0][1], AT_ONCE);
    for (const [bytes] of openings) audience.join(server.httpPort, bytes);
    await confirmed;
  }
}

async function timePosts(server, audience, goesOn) {
  const times = [];
  while (goesOn()) {
    const object = `live-post${times.length}`;
    const started = performance.now();
    await Promise.all([audience.hears(object, SUBSCRIBERS), server.add(AUTHOR, note(object, { actor: "SU:ann" }))]);
    times.push(performance.now() - started);
  }
  return times;
}

export default async function (bench) {
  const server = await startFreshet(bench, { data: bench.copyOfData() });
  const pages = await warmed(bench, server, httpPages(bench, server));
  const timeline = (index) => `timeline:${fan(index)}`;
  const audience = new Audience();
  bench.after(() => audience.leave());

  for (let first = 0; first < SUBSCRIBERS; first += AT_ONCE) {
    const follows = range(AT_ONCE, (i) => ({ source: timeline(first + i), target: AUTHOR }));
    await server.post("follow_many/", follows);
  }
  bench.report.heading(`One post after another to ${number(SUBSCRIBERS)} subscribers, while pages are read`);
  for (const [framing, whose, feedOf] of [
    ["SSE", "one feed", () => AUTHOR],
    ["SSE", "a timeline each", timeline],
    ["WebSocket", "a timeline each", timeline],
  ]) {
    await gather(server, audience, framing, feedOf);
    let reading = true;
    const [times, reads] = await Promise.all([
      timePosts(server, audience, () => reading),
      bench.once(pages, { seconds: READING_SECONDS }).finally(() => (reading = false)),
    ]);
    audience.leave();

    const title = `${framing}, ${whose}`;
    bench.report.fact(`${title}: slowest of ${times.length}`, `${number(Math.max(...times))} ms`);
    bench.report.fact(`${title}: pages a second`, number(reads.rate));
    bench.report.fact(`${title}: page p99`, `${number(reads.p99, 1)} ms`);
    bench.report.target(`Live post by ${title}, median ms to the last subscriber`, median(times), { atMost: 250 });
  }
}
