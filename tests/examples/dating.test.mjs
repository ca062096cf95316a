import assert from "node:assert/strict";
import { test } from "node:test";
import {
  advance, assertStatus, assertTime, bell, cancel, deliver, notify, prefer, react, recipients, rows, setClock, START, startExampleOnClock,
} from "../notifications/support.mjs";
import { asUser } from "../scripts/support.mjs";
import { refused } from "../support/index.mjs";

const start = (t) => startExampleOnClock(t, "dating");
const write = (server, from, to, text) =>
  asUser(server, from).add(`inbox:${to}`, { actor: `SU:${from}`, verb: "message", object: text, text });
const match = (server, user, from_user_id, city) =>
  notify(server, user, "match", { from_user_id, additional_attributes: { city, score: 90 } });
const subjects = async (server, method) => (await deliver(server, method)).map(({ subject }) => subject).sort();

test("the application records a match once, and one table tracks it by every method", async (t) => {
  const server = await start(t);
  await match(server, "bob", "ann", "Lyon");
  await refused(match(server, "bob", "cy"), { detail: /city/ });
  const subject = "You matched with ann in Lyon";
  assert.deepEqual([(await bell(server, "bob"))[0].subject, await subjects(server, "push"), await subjects(server)], [subject, [subject], []]);
  await advance(server, "1h");
  assert.deepEqual(await subjects(server), [subject]);

  const tracked = (await rows(server)).map((row) => [row.delivery_method, row.user_id, row.from_user_id, row.sent_at.slice(11, 16)]);
  assert.deepEqual(tracked.sort(), [["email", "bob", "ann", "13:00"], ["in_app", "bob", "ann", "12:00"], ["push", "bob", "ann", "12:00"]]);
});

test("rows are found by their attributes", async (t) => {
  const server = await start(t);
  for (const [user, city] of [["bob", "Lyon"], ["cy", "Porto"], ["dee", "Lyon"]]) await match(server, user, "ann", city);
  assert.deepEqual(recipients(await rows(server, { "attr.city": "Lyon", delivery_method: "push" })), ["bob", "dee"]);
});

test("reading a message cancels its reminder, and the unread ones of a sender go together", async (t) => {
  const server = await start(t);
  const read = await write(server, "ann", "bob", "Hello");
  const unread = await write(server, "ann", "bob", "Coffee?");
  await write(server, "ann", "bob", "Or tea?");
  await write(server, "cy", "bob", "Hi");
  assert.equal((await deliver(server, "push")).length, 4);
  await react(asUser(server, "bob"), "bob", "read", read);
  await react(server, "ann", "read", unread);
  await advance(server, "15m");
  const emails = (await deliver(server)).map(({ subject, text }) => [subject, text.split(/\n+/)]);
  assert.deepEqual(emails.sort(), [["ann wrote to you (+1 more)", ["Coffee?", "Or tea?"]], ["cy wrote to you", ["Hi"]]]);
});

test("the system's reminder stops when the profile is finished, or on request, or with a preference", async (t) => {
  const server = await start(t);
  const made = {};
  for (const user of ["ann", "bob", "cy", "dee"]) [made[user]] = await notify(server, user, "finish_profile");
  assert.equal(made.ann.from_user_id, null);
  await server.post("user/", { id: "ann", data: { finished: true } });
  await cancel(server, { user_id: "bob", reason: "finish_profile" });
  await prefer(asUser(server, "cy"), "cy", { methods: { email: false } });
  await advance(server, "1d");

  assert.deepEqual(recipients(await deliver(server)), ["dee"]);
  for (const [user, why] of Object.entries({ ann: /profile is finished/, bob: /cancelled/, cy: /preference/ })) {
    await assertStatus(server, made[user], "cancelled", why);
  }
});

test("visits come as one digest in the member's morning", async (t) => {
  const server = await start(t);
  await prefer(server, "bob", { timezone: "America/New_York" });
  for (const from_user_id of ["ann", "cy", "ann"]) await notify(server, "bob", "visit", { from_user_id });
  await setClock(server, "2040-01-10T13:59:00Z");
  assert.deepEqual(await subjects(server), []);
  await advance(server, "1m");
  assert.deepEqual(await subjects(server), ["Visits to your profile: 2"]);
});

test("support staff can list what a member was sent, what not, and why", async (t) => {
  const server = await start(t);
  await prefer(server, "bob", { methods: { push: false }, reasons: { new_login: false } });
  await match(server, "bob", "ann", "Lyon");
  await notify(server, "bob", "new_login", { additional_attributes: { device: "a tablet" } });
  await deliver(server);
  await server.read("notification:bob", { mark_seen: true });
  await advance(server, "1h");
  await deliver(server);

  const history = Object.fromEntries((await rows(server, { user_id: "bob" })).map((row) => [`${row.reason} ${row.delivery_method}`, row]));
  assert.equal(Object.keys(history).length, 4);
  for (const sent of ["match in_app", "new_login email"]) assertTime(history[sent].sent_at, START);
  assert.match(history["match push"].status_detail, /preference/);
  assert.match(history["match email"].status_detail, /seen/);
});
