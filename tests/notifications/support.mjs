// What the tests of the queue share. The clock stands still, and no plugin delivers "email" or "sms", so a test sees
// their messages by claiming them.
import assert from "node:assert/strict";
import { configWith, scriptOf, startExample } from "../scripts/support.mjs";
import { startServer } from "../support/index.mjs";
import { toLua } from "../support/lua.mjs";

export const START = "2040-01-10T12:00:00Z";
export const BELL_GROUP = { notification: { kind: "notification", read: "owner", write: "any" } };
export const EMAIL = { methods: { email: {} } };
export const BOTH = { methods: { in_app: {}, email: {} } };

/** Each of these resolves once the worker has done all that is due. */
export const setClock = (server, now) => server.post("/admin/clock", { now });
export const advance = (server, by) => server.post("/admin/clock", { advance: by });
export const settle = (server) => server.post("/admin/clock", {});

export const ruleOf = (reasons, hooks = "") => scriptOf(`script.reasons = ${toLua(reasons)}\n${hooks}`);

/** A server at START whose last script, rule.lua, has these reasons and then the Lua of `hooks`. */
export async function startQueue(t, reasons, { hooks, scripts = [], feeds, ...config } = {}) {
  const server = await startServer(t, {
    config: configWith({ feeds: { ...BELL_GROUP, ...feeds }, scripts: [...scripts, "./rule.lua"], ...config }),
    files: { "rule.lua": ruleOf(reasons, hooks) },
    args: ["--test-clock"],
  });
  await setClock(server, START);
  return server;
}

export async function startExampleOnClock(t, name) {
  const server = await startExample(t, name, { SMTP_URL: undefined, FCM_SERVICE_ACCOUNT: undefined }, ["--test-clock"]);
  await setClock(server, START);
  return server;
}

export function reloadWith(server, reasons, hooks) {
  server.write("rule.lua", ruleOf(reasons, hooks));
  return server.post("/admin/reload");
}

/** The time this many minutes after START. */
export const later = (minutes) => new Date(Date.parse(START) + minutes * 60_000).toISOString();

export const assertTime = (actual, expected) => assert.equal(new Date(actual).toISOString(), new Date(expected).toISOString());

/** Resolves to the rows that it makes. */
export const notify = async (server, user_id, reason, fields) =>
  (await server.post("notifications/", { user_id, reason, ...fields })).results;

export const notifyAll = async (server, notifications) => (await server.post("notifications/", { notifications })).results;

export const cancel = async (server, filter) => (await server.post("notifications/cancel/", filter)).cancelled;

/** Every row that matches, oldest first. */
export async function rows(server, query) {
  const pages = [await server.get("notifications/", { limit: 100, ...query })];
  while (pages.at(-1).next !== "") pages.push(await server.get(pages.at(-1).next));
  return pages.flatMap(({ results }) => results).reverse();
}

export const current = async (server, { id }) => (await rows(server, { id }))[0];

export async function assertStatus(server, row, status, detail) {
  await settle(server);
  const now = await current(server, row);
  assert.equal(now.status, status, JSON.stringify(now));
  assert.equal(now.cancelled, status === "cancelled");
  assert.equal(now.sent_at !== null, status === "sent");
  if (detail) assert.match(now.status_detail, detail);
  return now;
}

export async function claim(server, delivery_method = "email", options = {}) {
  await settle(server);
  return (await server.post("notifications/claim/", { delivery_method, limit: 250, ...options })).results;
}

export async function report(server, messages, status, fields) {
  const results = messages.map((message) => ({ claim: message.claim, status, ...fields }));
  return (await server.post("notifications/report/", { results })).reported;
}

/** Claims all that is due and reports it sent. Resolves to the messages. */
export async function deliver(server, method) {
  const messages = [];
  for (let more; (more = await claim(server, method)).length > 0; messages.push(...more)) await report(server, more, "sent");
  return messages;
}

export const recipients = (list) => list.map(({ user_id }) => user_id).sort();

/** The entries in a user's bell, whatever their groups. */
export async function bell(server, user) {
  await settle(server);
  return (await server.read(`notification:${user}`, { limit: 100 })).results.flatMap(({ activities }) => activities);
}

export const prefer = (server, user, body) => server.call("PUT", `user/${user}/preferences/`, { body });
export const setAddresses = (server, user, body) => server.call("PUT", `user/${user}/addresses/`, { body });

export const react = (server, user_id, kind, { id }, fields) =>
  server.post("reaction/", { kind, user_id, activity_id: id, ...fields });
