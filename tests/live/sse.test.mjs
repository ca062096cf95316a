import assert from "node:assert/strict";
import test from "node:test";
import { forbidden, note, noteAt, refused, serverToken, startServer, userToken } from "../support/index.mjs";
import { eventsPath, heard, listen } from "./listeners.mjs";

const ANN = "user:ann";

test("a browser can open it across origins, with the token in the address", async (t) => {
  const server = await startServer(t);
  const stream = await listen(server, "timeline:café", { token: null, query: `?token=${userToken("café")}` });
  assert.equal(stream.headers["content-type"], "text/event-stream");
  assert.equal(stream.headers["access-control-allow-origin"], "*");

  await server.add("timeline:café", note("n"));
  assert.equal((await stream.next()).id, String((await server.status()).change));
  const preflight = await server.request("OPTIONS", eventsPath(ANN));
  assert.match(preflight.headers["access-control-allow-headers"], /last-event-id/);
});

test("it is refused as a read would be", async (t) => {
  const server = await startServer(t);
  const path = eventsPath("timeline:bob");
  await refused(server.as(null).get(path), { status: 401 });
  await refused(server.as(null).get(path, { token: "a.b.c" }), { status: 401 });
  await forbidden(server.as(userToken("eve")).get(path));
  await forbidden(server.as(serverToken({ feed_id: "timelineeve" })).get(path));
  await forbidden(server.as(serverToken({ feed_id: "timelinebob" })).get(path, { user_id: "eve" }));
  await refused(server.get(eventsPath("nothing:bob")), { code: 6 });
  await refused(server.get(path, { last_event_id: "soon" }), { field: "last_event_id" });
  assert.equal((await server.request("HEAD", path)).status, 405);
  await refused(server.redis().json("FEED.EVENTS", ANN), { status: 405, detail: /SUBSCRIBE/ });
});

test("Last-Event-ID resumes with what was missed, through the gate as it is now", async (t) => {
  const server = await startServer(t);
  const token = userToken("bob");
  const first = await listen(server, ANN, { token });
  const { id } = await server.add(ANN, note("heard"));
  const lastId = (await first.next()).id;
  first.close();

  await server.add(ANN, note("missed"));
  await server.add(ANN, note("by eve", { actor: "eve" }));
  await server.remove(ANN, id);
  await server.post("user/bob/blocks/", { target: "eve" });

  const second = await listen(server, ANN, { token, lastId, query: `?last_event_id=${first.ready.id}` });
  assert.equal(second.ready.id, lastId);
  assert.deepEqual(await heard(server, second, ANN), ["+missed", `-${id}`]);
});

test("resuming does not show what has been removed since", async (t) => {
  const server = await startServer(t);
  const first = await listen(server, ANN);
  const [regretted, restored] = await server.addAll(ANN, [note("regretted"), noteAt("restored", 1), note("kept")]);
  await server.remove(ANN, regretted.id);
  await server.remove(ANN, restored.id);
  await server.add(ANN, noteAt("restored", 1));

  const second = await listen(server, ANN, { query: `?last_event_id=${first.ready.id}` });
  assert.deepEqual(await heard(server, second, ANN), ["+kept", `-${regretted.id}`, `-${restored.id}`, "+restored"]);
});

test("an id that cannot be resumed from gets a reset, and the stream goes on", async (t) => {
  const server = await startServer(t);
  await server.add(ANN, note("before anyone listened"));

  for (const lastId of [0, 1_000_000]) {
    const stream = await listen(server, ANN, { lastId });
    assert.deepEqual(await stream.next(), { event: "reset", id: String((await server.status()).change), data: {} });
    assert.deepEqual(await heard(server, stream, ANN), []);
  }
});

test("a restart brings a reset only if something may have been missed", async (t) => {
  const server = await startServer(t);
  await server.add(ANN, note("n"));
  const lastId = (await listen(server, ANN)).ready.id;

  await server.restart();
  assert.deepEqual(await heard(server, await listen(server, ANN, { lastId }), ANN), []);
  await server.restart();
  assert.equal((await (await listen(server, ANN, { lastId })).next()).event, "reset");
});
