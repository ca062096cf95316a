// Valkey or Redis as a contender.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import Redis from "ioredis";
import { encodeCommand, SECRET } from "../support/index.mjs";
import { PAGE_BYTES, pageCommand } from "./freshet.mjs";
import { startProgram } from "./programs.mjs";
import { INBOX, PAGE } from "./workload.mjs";

const PAGE_SCRIPT = `return redis.call("MGET", unpack(redis.call("ZREVRANGE", KEYS[1], 0, ${PAGE - 1})))`;

const rangeCommand = (reader) => ["ZREVRANGE", `timeline:${reader}`, "0", String(PAGE - 1)];

// "BY nosort" keeps the set's own order, so this is a range and a fetch in one command.
const sortCommand = (reader) => `SORT timeline:${reader} BY nosort DESC LIMIT 0 ${PAGE} GET *`.split(" ");

export function findPeer() {
  for (const [name, program] of Object.entries({ Valkey: "valkey-server", Redis: "redis-server" })) {
    const version = spawnSync(program, ["--version"], { encoding: "utf8" }).stdout?.match(/v=(\S+)/)?.[1];
    if (version) return { name, program, title: `${name} ${version}` };
  }
  throw new Error("neither valkey-server nor redis-server is on PATH");
}

// To the peer, port 0 means no port at all.
export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** It loads the snapshot in `folder`, if there is one. */
export async function startPeer(bench, folder = bench.dataset.folder) {
  const port = await freePort();
  const settings = {
    port,
    bind: "127.0.0.1",
    requirepass: SECRET,
    dir: folder,
    save: "",
    "zset-max-listpack-entries": INBOX,
  };
  const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const { pid } = await startProgram(bench, bench.peer.program, args, /Ready to accept connections/);
  const client = new Redis({ host: "127.0.0.1", port, password: SECRET, retryStrategy: null });
  bench.after(() => client.disconnect());
  return { pid, port, client };
}

/** The peer's ways to serve a page, as contenders by name. The usual one comes first. */
export async function peerPages(bench, { pid, port, client }) {
  const hash = await client.script("LOAD", PAGE_SCRIPT);
  const way = (command) => ({
    pid,
    port,
    auth: SECRET,
    requests: bench.requests(bench.readers.map((reader) => encodeCommand(...command(reader)))),
    leastBytes: PAGE_BYTES,
  });
  return {
    [`${bench.peer.name}, ZREVRANGE then MGET`]: { ...way(rangeCommand), thenMget: true },
    [`${bench.peer.name}, EVALSHA`]: way((reader) => ["EVALSHA", hash, "1", `timeline:${reader}`]),
    [`${bench.peer.name}, SORT with GET`]: way(sortCommand),
  };
}

/** The peer's timelines were worked out by the loader, so this also checks freshet against a model. */
export async function assertSamePages(bench, server, { client }) {
  const freshet = server.redis();
  for (const reader of bench.sample) {
    const { results } = await freshet.json(...pageCommand(reader));
    const byRange = await client.mget(await client.call(...rangeCommand(reader)));
    assert.deepEqual(await client.eval(PAGE_SCRIPT, 1, `timeline:${reader}`), byRange);
    assert.deepEqual(await client.call(...sortCommand(reader)), byRange);
    assert.deepEqual(
      { reader, results },
      { reader, results: byRange.map((activity) => JSON.parse(activity)) },
    );
  }
}
