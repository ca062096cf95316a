import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertError,
  at,
  KEY,
  note,
  noteAt,
  notes,
  objectsOf,
  range,
  refused,
  SECRET,
  startServer,
  UNKNOWN_ID,
} from "../support/index.mjs";

const FEED = "/api/v1.0/feed/user/ann/";
const MAX_BODY = 2 * 1024 * 1024;

const head = (line, ...headers) =>
  [`${line} HTTP/1.1`, "Host: localhost", `Authorization: Bearer ${SECRET}`, ...headers, "", ""].join("\r\n");
const withBody = (line, body) => head(line, `Content-Length: ${Buffer.byteLength(body)}`) + body;

async function exchange(server, bytes) {
  const socket = await server.socket("http");
  await socket.send(bytes);
  return socket.response();
}

test("GET and DELETE answer 200 and POST 201, always with a JSON object and a duration", async (t) => {
  const server = await startServer(t);
  const pair = { foreign_id: "a", time: at(1) };
  const follows = [{ source: "timeline:bob", target: "user:ann" }];

  for (const [method, path, body] of [
    ["POST", "feed/user/ann/", noteAt("a", 1)],
    ["POST", "feed/add_to_many/", { activity: note("b"), feeds: ["user:bob"] }],
    ["POST", "activities/", { activities: [noteAt("a", 1)] }],
    ["POST", "activity/", { ...pair, set: { n: 1 } }],
    ["POST", "feed_targets/user/ann/activity_to_targets/", { ...pair, new_targets: ["user:cy"] }],
    ["POST", "feed/timeline/bob/following/", { target: "user:ann" }],
    ["POST", "follow_many/", follows],
    ["POST", "unfollow_many/", follows],
    ["GET", "feed/user/ann/"],
    ["GET", "enrich/feed/user/ann/"],
    ["GET", `activities/?ids=${UNKNOWN_ID}`],
    ["GET", "feed/user/ann/followers/"],
    ["GET", "feed/user/ann/following/"],
    ["GET", "stats/follow/?followers=user:ann&following=user:ann"],
    ["DELETE", "feed/timeline/bob/following/user:ann/"],
    ["DELETE", `feed/user/ann/${UNKNOWN_ID}/`],
  ]) {
    for (const spelling of [path, path.replace(/\/(\?|$)/, "$1")]) {
      const response = await server.request(method, spelling, { body });

      assert.equal(response.status, method === "POST" ? 201 : 200, `${method} ${spelling}: ${response.text}`);
      assert.equal(response.headers["content-type"], "application/json;charset=utf-8");
      assert.equal(response.headers["cache-control"], "no-cache");
      assert.match(response.body.duration, /^\d+(\.\d+)?ms$/);
    }
  }
});

test("an unknown route is 404 and a wrong method 405, in the API's error shape", async (t) => {
  const server = await startServer(t);

  for (const path of [
    "/nothing",
    "nothing/",
    "feed/user/",
    "/api/v2.0/feed/user/ann/",
    "feed/user/ann/followers/a/b/c/",
  ]) {
    await refused(server.get(path), { status: 404, code: 16 });
  }
  for (const [method, path] of [
    ["PUT", FEED],
    ["PATCH", FEED],
    ["DELETE", "activities/"],
    ["GET", "follow_many/"],
  ]) {
    await refused(server.call(method, path), { status: 405, code: 17 });
  }
});

test("only the health check is open without credentials", async (t) => {
  const anonymous = (await startServer(t)).as(null);

  assert.equal((await anonymous.request("GET", "/healthz")).status, 200);
  await refused(anonymous.status(), { status: 401 });
  await refused(anonymous.read("user:ann", { api_key: KEY }), { status: 401 });
});

test("a browser on any origin passes the preflight, and may read replies and errors", async (t) => {
  const server = await startServer(t);
  const origin = "http://localhost:3000";
  const listed = (header) => header.toLowerCase().split(/, */);

  const preflight = await server.as(null).request("OPTIONS", FEED, {
    headers: { origin, "access-control-request-method": "POST", "access-control-request-headers": "authorization" },
  });
  const reply = await server.request("GET", FEED, { headers: { origin } });
  const refusal = await server.as(null).request("GET", FEED, { headers: { origin } });

  assert.ok([200, 204].includes(preflight.status));
  assert.equal(preflight.headers["access-control-max-age"], "86400");
  for (const method of ["get", "post", "put", "patch", "delete", "options"]) {
    assert.ok(listed(preflight.headers["access-control-allow-methods"]).includes(method), method);
  }
  for (const name of ["content-type", "authorization", "x-requested-with", "x-stream-client", "stream-auth-type"]) {
    assert.ok(listed(preflight.headers["access-control-allow-headers"]).includes(name), name);
  }
  for (const { headers } of [preflight, reply, refusal]) assert.equal(headers["access-control-allow-origin"], "*");
});

test("HEAD and OPTIONS leave a kept-alive connection in step", async (t) => {
  const server = await startServer(t);
  const socket = await server.socket("http");
  await server.add("user:ann", note("a"));

  await socket.send(
    [`HEAD ${FEED}`, "HEAD /nothing", `OPTIONS ${FEED}`, `GET ${FEED}`].map((line) => head(line)).join(""),
  );

  const found = await socket.response({ head: true });
  assert.equal(found.status, 200);
  assert.ok(Number(found.headers["content-length"]) > 100);
  assert.equal((await socket.response({ head: true })).status, 404);
  await socket.response();
  assert.deepEqual(objectsOf((await socket.response()).body), ["a"]);
});

test("pipelined requests are answered in order, and each sees the writes before it", async (t) => {
  const socket = await (await startServer(t)).socket("http");

  await socket.send(
    range(5, (i) => withBody(`POST ${FEED}`, JSON.stringify(note(`n${i}`))) + head(`GET ${FEED}`)).join(""),
  );

  for (const i of range(5)) {
    assert.equal((await socket.response()).body.object, `n${i}`);
    assert.equal((await socket.response()).body.results.length, i + 1);
  }
});

test("a body of 2 MiB is taken, and one byte more gets a JSON 413", async (t) => {
  const server = await startServer(t);
  const padded = (object, length) => JSON.stringify(note(object)).padEnd(length);

  await server.add("user:ann", padded("fits", MAX_BODY));
  await refused(server.add("user:ann", padded("too large", MAX_BODY + 1)), { status: 413, code: 18 });

  assert.deepEqual(await server.objects("user:ann"), ["fits"]);
});

test("an enormous body or header is refused before it is sent in full", async (t) => {
  const server = await startServer(t);

  const body = await exchange(server, head(`POST ${FEED}`, "Content-Length: 1000000000", "Expect: 100-continue"));
  const socket = await server.socket("http");
  await socket.send(`GET ${FEED} HTTP/1.1\r\nX-Padding: ${"x".repeat(MAX_BODY)}`);

  assert.equal(body.status, 413);
  assert.match(await socket.rest(), /^(HTTP\/1\.1 4\d\d |$)/);
});

test("a chunk-size line that never ends gets the connection closed", async (t) => {
  const server = await startServer(t);
  const socket = await server.socket("http");

  await socket.send(head(`POST ${FEED}`, "Transfer-Encoding: chunked") + "0".repeat(8 * MAX_BODY));

  assert.match(await socket.rest(), /^(HTTP\/1\.1 4\d\d |$)/);
  assert.deepEqual(await server.objects("user:ann"), []);
});

test("chunked bodies and Expect: 100-continue work", async (t) => {
  const server = await startServer(t);
  const socket = await server.socket("http");
  const body = JSON.stringify(note("a"));
  const chunks = [body.slice(0, 9), body.slice(9), ""].map((part) => `${part.length.toString(16)}\r\n${part}\r\n`);

  await socket.send(head(`POST ${FEED}`, "Transfer-Encoding: chunked") + chunks.join(""));
  assert.equal((await socket.response()).status, 201);

  await socket.send(head(`POST ${FEED}`, `Content-Length: ${body.length}`, "Expect: 100-continue"));
  assert.equal((await socket.response()).status, 100);
  await socket.send(body);
  assert.equal((await socket.response()).status, 201);
});

test("a request with two different lengths is refused, and its connection closed", async (t) => {
  const server = await startServer(t);
  const socket = await server.socket("http");
  const body = JSON.stringify(note("a"));

  await socket.send(head(`POST ${FEED}`, `Content-Length: ${body.length}`, "Content-Length: 1") + body);

  assert.equal((await socket.response()).status, 400);
  assert.equal(await socket.rest(), "");
  assert.deepEqual(await server.objects("user:ann"), []);
});

test("an odd query never silently loses its other parameters", async (t) => {
  const server = await startServer(t);
  await server.addAll("user:ann", notes(3));

  for (const query of ["limit=1&&offset=0", "limit=1&", "bare&limit=1", "%6cimit=1"]) {
    const { status, body } = await exchange(server, head(`GET ${FEED}?${query}`));
    if (status === 200) assert.deepEqual(objectsOf(body), ["n2"], query);
    else assertError(body, { code: 4 });
  }
});

test("bad escapes, NULs and invalid UTF-8 in a URL are refused", async (t) => {
  const server = await startServer(t);

  for (const target of [
    `${FEED}?limit=%zz`,
    `${FEED}?verb=a%00b`,
    `${FEED}?verb=%ff`,
    "/api/v1.0/feed/user/ann%00x/",
    "/api/v1.0/feed/user/%ff/",
    "/api/v1.0/feed/user/ann%2Ffollowers/",
    "/api/v1.0/feed/user/../",
  ]) {
    const { status, body } = await exchange(server, head(`GET ${target}`));
    assert.equal(status, 400, target);
    assertError(body, { code: 4 });
  }
});

test("clients that leave before their replies harm nobody", async (t) => {
  const server = await startServer(t);
  await server.addAll("user:ann", notes(500));

  for (const i of range(10)) {
    for (const bytes of [
      withBody("POST /api/v1.0/feed/user/bob/", JSON.stringify(note(`n${i}`))),
      head(`GET ${FEED}?limit=1000`),
      head(`POST ${FEED}`, "Content-Length: 100") + "{",
    ]) {
      const socket = await server.socket("http");
      await socket.send(bytes);
      if (i % 2 === 0) socket.close();
      else socket.socket.resetAndDestroy();
    }
  }

  assert.equal((await server.objects("user:ann", { limit: 1000 })).length, 500);
});
