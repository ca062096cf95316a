// freshet as a contender.
import assert from "node:assert/strict";
import { encodeCommand, FEEDS, runCli, SECRET, startServer, userToken } from "../support/index.mjs";
import { toLua } from "../support/lua.mjs";
import { pinServer } from "./programs.mjs";
import { ACTIVITY_BYTES, INBOX, makePost, PAGE } from "./workload.mjs";

const UNLIMITED = 0;

/** No full page is shorter, whoever serves it. */
export const PAGE_BYTES = PAGE * ACTIVITY_BYTES;

const configOf = (bench, { feeds, ...settings } = {}) => ({
  memory: bench.options.memory,
  feeds: { user: FEEDS.user, timeline: { ...FEEDS.timeline, inbox: INBOX }, ...feeds },
  scripts: ["hybrid"],
  ...settings,
});

export async function importFollows(bench, edges, data, config) {
  const path = bench.write("import.lua", `return ${toLua(configOf(bench, config))}`);
  const args = ["import", "follows", edges, "--data", data, "--config", path];
  const { code, stdout, stderr } = await runCli(args, { lifetime: UNLIMITED });
  assert.equal(code, 0, `the import failed:\n${stdout}${stderr}`);
}

/** A server of the test harness, with its `pid`. Unless given `data`, it runs on the data set itself. */
export async function startFreshet(bench, { data = bench.dataset.data, config, files, pinned = true } = {}) {
  const options = { config: configOf(bench, config), files, args: ["--data", data], lifetime: UNLIMITED };
  const server = await startServer(bench, options);
  server.pid = server.process.child.pid;
  if (pinned) pinServer(server.pid);
  return server;
}

export const pageCommand = (reader) => ["FEED.GET", `timeline:${reader}`, "LIMIT", String(PAGE)];

/** Each reader has a token of their own, as they would in a browser. */
export const getRequest = (path, reader) =>
  `GET /api/v1.0/${path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer ${userToken(reader)}\r\n\r\n`;

export const pagePath = (reader) => `feed/timeline/${reader}/?limit=${PAGE}`;

export const pageRequest = (reader) => getRequest(pagePath(reader), reader);

export const overTcp = (bench, server, commands) => ({
  pid: server.pid,
  port: server.tcpPort,
  auth: SECRET,
  requests: bench.requests(commands.map((words) => encodeCommand(...words))),
});

export const tcpPages = (bench, server, readers = bench.readers) => ({
  ...overTcp(bench, server, readers.map(pageCommand)),
  leastBytes: PAGE_BYTES,
});

export const overHttp = (bench, server, requests) => ({
  pid: server.pid,
  port: server.httpPort,
  http: true,
  requests: bench.requests(requests),
});

export const httpPages = (bench, server, requestOf = pageRequest) => ({
  ...overHttp(bench, server, bench.readers.map(requestOf)),
  leastBytes: PAGE_BYTES,
});

/** The server stamps each post with its time, so a request that is drawn twice makes two activities. */
export function tcpPosts(bench, server, opening = () => "") {
  const commands = bench.readers.map((author, i) => {
    const post = { ...makePost(author, i, opening(i)), time: undefined };
    return ["FEED.ADD", `user:${author}`, JSON.stringify(post)];
  });
  return { ...overTcp(bench, server, commands), leastBytes: ACTIVITY_BYTES / 2 };
}

/** Reads every page once, and returns a contender whose runs fail if they meet a cold read. */
export async function warmed(bench, server, pages) {
  const coldReads = async () => (await server.status()).reads.cold;
  await bench.once(pages);
  const before = await coldReads();
  const check = async () => {
    const count = (await coldReads()) - before;
    assert.equal(count, 0, `${count} reads were cold after warming; raise --memory or lower --readers`);
  };
  return { ...pages, check };
}

/** The raw reply whose length is nearest the mean of a sample, for a bare server to repeat. */
export async function typicalReply(bench, fetchReply) {
  const replies = [];
  for (const reader of bench.sample) replies.push(await fetchReply(reader));
  const mean = replies.reduce((sum, reply) => sum + reply.length, 0) / replies.length;
  return replies.sort((a, b) => Math.abs(a.length - mean) - Math.abs(b.length - mean))[0];
}
