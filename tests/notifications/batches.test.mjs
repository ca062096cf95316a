import assert from "node:assert/strict";
import { test } from "node:test";
import { post } from "../scripts/support.mjs";
import { range } from "../support/index.mjs";
import {
  advance, assertStatus, assertTime, cancel, claim, deliver, notify, notifyAll, prefer, report, rows, setClock, startQueue,
} from "./support.mjs";

const EACH = { subject: "{{count}} new", text: "{{#each}}{{n}};{{/each}}" };
const startBatching = (t, email, templates = EACH) => startQueue(t, { news: { ...templates, methods: { email } } });
const tell = async (server, user, n, fields) => (await notify(server, user, "news", { additional_attributes: { n }, ...fields }))[0];
const sent = async (server) => (await deliver(server)).map(({ user_id, text }) => `${user_id} ${text}`).sort();

test("two events in the same second make one email with both", async (t) => {
  const server = await startBatching(t, { batch: "5m" });
  const made = [await tell(server, "bob", 1), await tell(server, "bob", 2)];
  assert.deepEqual(await deliver(server), []);
  await advance(server, "5m");
  assert.deepEqual((await deliver(server)).map(({ subject, text }) => [subject, text]), [["2 new", "1;2;"]]);
  await advance(server, "1d");
  assert.deepEqual(await deliver(server), []);
  for (const row of made) await assertStatus(server, row, "sent");
});

test("what is waiting goes with the first to fall due, and the next event starts a new batch", async (t) => {
  const server = await startBatching(t, { delay: "5m", batch: true });
  await tell(server, "bob", 1);
  await advance(server, "4m");
  await tell(server, "bob", 2);
  await tell(server, "cy", 3);
  await advance(server, "1m");
  assert.deepEqual(await sent(server), ["bob 1;2;"]);
  await tell(server, "bob", 4);
  await advance(server, "4m");
  assert.deepEqual(await sent(server), ["cy 3;"]);
  await advance(server, "1m");
  assert.deepEqual(await sent(server), ["bob 4;"]);
});

test("a row scheduled for next week does not leave with today's batch", async (t) => {
  const server = await startBatching(t, { batch: "5m" });
  await tell(server, "bob", 1, { scheduled_for: "2040-01-17T12:00:00Z" });
  await tell(server, "bob", 2);
  await advance(server, "5m");
  assert.deepEqual(await sent(server), ["bob 2;"]);
  await advance(server, "8d");
  assert.deepEqual(await sent(server), ["bob 1;"]);
});

test("cancelling one event of four leaves three, and cancelling all leaves no message", async (t) => {
  const server = await startBatching(t, { batch: "5m" });
  for (const n of range(4)) for (const user of ["bob", "cy"]) await tell(server, user, n, { key: `${user}${n}` });
  for (const key of ["bob0", "cy0", "cy1", "cy2", "cy3"]) await cancel(server, { key });
  await advance(server, "5m");
  assert.deepEqual(await sent(server), ["bob 1;2;3;"]);
});

test("an event whose sender is blocked drops out of its batch", async (t) => {
  const server = await startBatching(t, { batch: "5m" });
  for (const user of ["eve", "ann"]) await tell(server, "bob", user, { from_user_id: user });
  await server.post("user/bob/blocks/", { target: "eve" });
  await advance(server, "5m");
  assert.deepEqual(await sent(server), ["bob ann;"]);
});

for (const batch_by of ["activity_id", "key", "from_user_id", "topic"]) {
  test(`events on two subjects for two users, batched by ${batch_by}, make four messages`, async (t) => {
    const server = await startBatching(t, { batch: "5m", batch_by });
    const subjects = [(await post(server, "ann", "a")).id, (await post(server, "ann", "b")).id];
    for (const n of range(8)) {
      const subject = subjects[n % 2];
      const fields = batch_by === "topic" ? { additional_attributes: { n, topic: subject } } : { [batch_by]: subject };
      await tell(server, n < 4 ? "bob" : "cy", n, fields);
    }
    await advance(server, "5m");
    assert.deepEqual(await sent(server), ["bob 0;2;", "bob 1;3;", "cy 4;6;", "cy 5;7;"]);
  });
}

test("without #each, a batch has each row's text, and its subject counts the rest", async (t) => {
  const server = await startBatching(t, { batch: "5m" }, { subject: "About {{n}}", text: "Item {{n}}", html: "<p>{{n}}</p>" });
  for (const n of ["a", "<b>", "c"]) await tell(server, "bob", n);
  await advance(server, "5m");
  const [{ subject, text, html }] = await deliver(server);
  assert.equal(subject, "About a (+2 more)");
  assert.match(text, /^Item a\s+Item <b>\s+Item c$/);
  assert.deepEqual(html.split("\n<hr>\n"), ["<p>a</p>", "<p>&lt;b&gt;</p>", "<p>c</p>"]);
});

test("a retried batch keeps its id and its rows, so that dropping a repeat loses nothing", async (t) => {
  const server = await startBatching(t, { batch: true });
  for (const n of [1, 2]) await tell(server, "bob", n);
  const [first] = await claim(server);
  assert.equal(await report(server, [first], "retry"), 2);
  await tell(server, "bob", 3);
  await advance(server, "1m");
  const messages = (await deliver(server)).map(({ id, text }) => [text, id === first.id]);
  assert.deepEqual(messages.sort(), [["1;2;", true], ["3;", false]]);
});

test("retrying one row of a failed batch sends the whole message again", async (t) => {
  const server = await startBatching(t, { batch: true });
  const made = [await tell(server, "bob", 1), await tell(server, "bob", 2)];
  await report(server, await claim(server), "failed");
  assert.equal((await server.post("notifications/retry/", { id: made[1].id })).retried, 2);
  assert.deepEqual(await sent(server), ["bob 1;2;"]);
});

test("a very large batch sends each row once", async (t) => {
  const server = await startBatching(t, { batch: "5m" });
  const made = await notifyAll(server, range(1000, (n) => ({ user_id: "bob", reason: "news", additional_attributes: { n } })));
  await advance(server, "5m");
  const messages = await deliver(server);
  assert.deepEqual(messages.flatMap(({ notifications }) => notifications.map(({ id }) => id)).sort(), made.map(({ id }) => id).sort());
  assert.ok(messages.length <= 10, `${messages.length} messages`);
});

// Berlin's clocks go forward on 25 March 2040, and back on 28 October.
for (const [season, from, expected] of [
  ["spring", "2040-03-23T12:00:00Z", ["03-24T08", "03-25T07", "03-26T07"]],
  ["autumn", "2040-10-26T12:00:00Z", ["10-27T07", "10-28T08", "10-29T08"]],
]) {
  test(`a daily digest goes at 09:00 local time, once a day, across the ${season} clock change`, async (t) => {
    const server = await startBatching(t, { digest: "09:00" });
    await setClock(server, from);
    await prefer(server, "bob", { timezone: "Europe/Berlin" });
    const times = [];
    for (const hour of range(72)) {
      await tell(server, "bob", hour);
      const { now } = await advance(server, "1h");
      times.push(...(await deliver(server)).map(() => now.slice(5, 13)));
    }
    assert.deepEqual(times, expected);
    const waiting = await rows(server, { status: "scheduled" });
    assert.ok(waiting.every((row) => row.created_at.slice(5, 13) >= expected.at(-1)));
  });
}

test("a digest at a time that a clock change skips or repeats still goes once that day", async (t) => {
  const server = await startBatching(t, { digest: "02:30" });
  await prefer(server, "bob", { timezone: "Europe/Berlin" });
  for (const evening of ["2040-03-24T22:00:00Z", "2040-10-27T22:00:00Z"]) {
    await setClock(server, evening);
    await deliver(server);
    let messages = 0;
    for (const n of range(24)) {
      await tell(server, "bob", n);
      await advance(server, "15m");
      messages += (await deliver(server)).length;
    }
    assert.equal(messages, 1, evening);
  }
});

test("a digest goes by UTC for a user with no time zone", async (t) => {
  const server = await startBatching(t, { digest: "09:00" });
  assertTime((await tell(server, "bob", 1)).scheduled_for, "2040-01-11T09:00:00Z");
});
