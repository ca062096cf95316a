import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { range, refused } from "../support/index.mjs";
import {
  advance, assertStatus, bell, claim, current, deliver, EMAIL, notify, notifyAll, recipients, report, rows, settle, START, startQueue,
} from "./support.mjs";

const retry = async (server, filter) => (await server.post("notifications/retry/", filter)).retried;
const many = (count, reason = "news") => range(count, (i) => ({ user_id: `u${i}`, reason }));

/** A server whose reason "hook" posts to a receiver that answers only when told to. */
async function startHeldWebhook(t, options) {
  const [requests, arrivals] = [[], new EventEmitter()];
  const receiver = createServer((request, response) => {
    requests.push({ id: request.headers["webhook-id"], answer: () => response.end() });
    request.resume();
    arrivals.emit("request");
  });
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  t.after(() => receiver.close().closeAllConnections());
  const webhook = { url: `http://127.0.0.1:${receiver.address().port}/`, secret: `whsec_${"A".repeat(32)}`, ...options };
  const server = await startQueue(t, { hook: { methods: { webhook: {} } }, bell: {} }, { plugins: [["webhook", webhook]] });
  const arrived = async (count) => {
    while (requests.length < count) await once(arrivals, "request");
  };
  return { server, requests, arrived };
}

test("a claim gives a message to one caller, and a report settles it", async (t) => {
  const server = await startQueue(t, { news: EMAIL });
  const [row] = await notify(server, "bob", "news");
  const [message] = await claim(server);
  assert.deepEqual([message.user_id, message.reason, message.method, message.attempt], ["bob", "news", "email", 1]);
  assert.deepEqual(message.notifications.map(({ id }) => id), [row.id]);
  await assertStatus(server, row, "sending");
  assert.deepEqual(await claim(server), []);
  assert.deepEqual([await report(server, [message], "sent"), await report(server, [message], "failed")], [1, 0]);
  assert.equal((await assertStatus(server, row, "sent")).attempts, 1);
});

test("concurrent claims share out the rows", async (t) => {
  const server = await startQueue(t, { news: EMAIL });
  const made = await notifyAll(server, many(200));
  assert.equal((await server.post("notifications/claim/", { delivery_method: "email", lease: "1s" })).results.length, 10);
  await advance(server, "1m");
  const shares = await Promise.all(range(12, () => claim(server, "email", { limit: 20 })));
  assert.ok(shares.every((share) => share.length <= 20));
  assert.deepEqual(recipients([...shares.flat(), ...(await claim(server))]), recipients(made));
});

test("when cancels race the worker, a row is either counted as cancelled or delivered, never both", async (t) => {
  const server = await startQueue(t, { news: {} });
  const redis = server.redis();
  const counts = await Promise.all(range(8, async (lane) => {
    const ofLane = [];
    for (const key of range(25, (i) => `u${lane}-${i}`)) {
      const added = redis.json("NOTIFICATION.ADD", { user_id: key, reason: "news", key });
      if (lane % 2) await added;
      ofLane.push([key, (await redis.json("NOTIFICATION.CANCEL", { key })).cancelled]);
      await added;
    }
    return ofLane;
  }));
  for (const [user, cancelled] of counts.flat()) assert.equal((await bell(server, user)).length, 1 - cancelled, user);
});

test("a claim looks past any number of rows that must not go", async (t) => {
  const hooks = "function script.reasons.never.check() return false end";
  const server = await startQueue(t, { never: EMAIL, news: EMAIL }, { hooks });
  await notifyAll(server, many(600, "never"));
  await notify(server, "bob", "news");
  assert.deepEqual(recipients(await claim(server, "email", { limit: 1 })), ["bob"]);
});

test("after its lease a message is claimed again under the same id, and the old claim is void", async (t) => {
  const server = await startQueue(t, { news: EMAIL });
  const [row] = await notify(server, "bob", "news");
  const [first] = await claim(server, "email", { lease: "1m" });
  await advance(server, "59s");
  assert.deepEqual(await claim(server), []);
  await advance(server, "2s");
  const [second] = await claim(server);
  assert.deepEqual([second.id, second.attempt], [first.id, 2]);
  assert.equal(await report(server, [first], "failed"), 0);
  assert.equal(await report(server, [second], "sent"), 1);
  await assertStatus(server, row, "sent");
});

test("a claim outlives a crash", async (t) => {
  const server = await startQueue(t, { news: EMAIL });
  await notify(server, "bob", "news");
  const messages = await claim(server);
  await server.kill();
  await server.start();
  await server.post("/admin/clock", { now: START });
  assert.deepEqual(await claim(server), []);
  assert.equal(await report(server, messages, "sent"), 1);
});

test("retries wait three times longer each, with jitter, up to six hours, and then fail", async (t) => {
  const server = await startQueue(t, { news: { methods: { email: { attempts: 13 } } } });
  await notifyAll(server, many(20));
  const ids = new Set();
  for (const attempt of range(12)) {
    const messages = await claim(server);
    for (const { id } of messages) ids.add(id);
    assert.equal(await report(server, messages, "retry", { detail: "busy" }), 20);
    const [now, usual] = [Date.parse((await settle(server)).now), Math.min(2000 * 3 ** attempt, 6 * 3600_000)];
    const waits = (await rows(server)).map((row) => Date.parse(row.scheduled_for) - now);
    assert.ok(waits.every((wait) => wait >= usual * 0.75 - 1 && wait <= usual * 1.25), `${usual}: ${waits}`);
    assert.ok(new Set(waits).size > 5, `no jitter in ${waits}`);
    assert.deepEqual(await claim(server), []);
    await advance(server, `${Math.ceil(usual * 1.25)}ms`);
  }
  await report(server, await claim(server), "retry", { detail: "still busy" });
  assert.equal(ids.size, 20);
  for (const row of await rows(server)) assert.equal((await assertStatus(server, row, "failed", /still busy/)).attempts, 13);
});

test("a message whose every claim is abandoned fails in the end", async (t) => {
  const server = await startQueue(t, { news: { methods: { email: { attempts: 2 } } } });
  const [row] = await notify(server, "bob", "news");
  for (const expected of [1, 1, 0]) {
    assert.equal((await claim(server)).length, expected);
    await advance(server, "1h");
  }
  await assertStatus(server, row, "failed", /\w/);
});

test("no retry comes before retry_after", async (t) => {
  const server = await startQueue(t, { news: EMAIL });
  await notifyAll(server, many(20));
  await report(server, await claim(server), "retry", { retry_after: 600 });
  await advance(server, "599s");
  assert.deepEqual(await claim(server), []);
  await advance(server, "4m");
  assert.equal((await claim(server)).length, 20);
});

test("failed rows go again on request, with all their attempts; skipped ones do not", async (t) => {
  const server = await startQueue(t, { news: { methods: { email: { attempts: 2 } } } });
  const [one, two, skipped] = await notifyAll(server, many(3));
  const messages = await claim(server);
  await report(server, messages.filter(({ user_id }) => user_id !== "u2"), "failed", { detail: "no such mailbox" });
  await report(server, messages.filter(({ user_id }) => user_id === "u2"), "skipped", { detail: "no address" });
  await advance(server, "1d");
  assert.deepEqual(await claim(server), []);
  await assertStatus(server, one, "failed", /no such mailbox/);
  await assertStatus(server, skipped, "cancelled", /no address/);

  assert.deepEqual([await retry(server, { id: one.id }), await retry(server, { id: skipped.id })], [1, 0]);
  const again = await claim(server);
  assert.deepEqual(again.map(({ id }) => id), [messages.find(({ user_id }) => user_id === "u0").id]);
  assert.equal(await report(server, messages, "sent"), 0);
  await report(server, again, "retry");
  await assertStatus(server, one, "scheduled");
  assert.deepEqual([await retry(server, { delivery_method: "sms" }), await retry(server, { delivery_method: "email" })], [0, 1]);
  await advance(server, "1m");
  assert.deepEqual(recipients(await deliver(server)), recipients([one, two]));
});

test("bad claims, reports and retries are refused", async (t) => {
  const { server } = await startHeldWebhook(t);
  for (const method of ["in_app", "webhook"]) await refused(claim(server, method), { detail: /delivery_method/ });
  await refused(claim(server, "email", { lease: "long" }), { detail: /lease/ });
  await refused(claim(server, "email", { limit: -1 }), { detail: /limit/ });
  await refused(report(server, [{ claim: "1.1" }], "lost"), { detail: /status|claim/ });
  await refused(report(server, [{}], "sent"), { detail: /claim/ });
  await refused(retry(server, {}));
});

test("a stuck endpoint gets no more than its concurrency, and delays no other method", async (t) => {
  const { server, requests, arrived } = await startHeldWebhook(t, { concurrency: 3 });
  await notifyAll(server, many(10, "hook"));
  await arrived(3);
  const [row] = await notify(server, "bob", "bell");
  while ((await current(server, row)).status !== "sent");
  assert.equal(requests.length, 3);

  for (const i of range(10)) {
    await arrived(i + 1);
    requests[i].answer();
  }
  await settle(server);
  assert.equal(new Set(requests.map(({ id }) => id)).size, 10);
  assert.equal((await rows(server, { reason: "hook", status: "sent" })).length, 10);
});

test("a send that outlasts its claim gets no second attempt while it runs", async (t) => {
  const { server, requests, arrived } = await startHeldWebhook(t);
  const [row] = await notify(server, "bob", "hook");
  await arrived(1);
  const [marker] = await notify(server, "bob", "bell", { scheduled_for: "2040-01-11T00:00:00Z" });
  const advanced = advance(server, "1d");
  while ((await current(server, marker)).status !== "sent");
  await notify(server, "cy", "hook");
  await arrived(2);
  for (const { answer } of requests) answer();
  await advanced;

  assert.equal((await assertStatus(server, row, "sent")).attempts, 1);
  assert.equal(requests.length, 2);
});

test("a send that a crash cut short is repeated under the same id", async (t) => {
  const { server, requests, arrived } = await startHeldWebhook(t);
  const [row] = await notify(server, "bob", "hook");
  await arrived(1);
  await server.kill();
  await server.start();
  const advanced = server.post("/admin/clock", { now: "2040-01-10T13:00:00Z" });
  await arrived(2);
  requests[1].answer();
  await advanced;
  assert.equal(requests[1].id, requests[0].id);
  await assertStatus(server, row, "sent");
});
