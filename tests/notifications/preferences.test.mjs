import assert from "node:assert/strict";
import { test } from "node:test";
import { asUser } from "../scripts/support.mjs";
import { forbidden, refused } from "../support/index.mjs";
import {
  advance, assertStatus, bell, BOTH, deliver, EMAIL, later, notify, prefer, rows, setAddresses, setClock, settle, startQueue,
} from "./support.mjs";

const documentOf = ({ duration: _, ...document }) => document;

for (const [name, first, second] of [
  [
    "preferences",
    { timezone: "Europe/Berlin", quiet_hours: { from: "22:00", to: "07:00" }, reasons: { news: { email: false } } },
    { methods: { email: false } },
  ],
  ["addresses", { email: "bob@example.org", push: ["one", "two"] }, { push: ["three"] }],
]) {
  test(`${name} are replaced whole, last over a restart, and are the user's own`, async (t) => {
    const server = await startQueue(t, { news: EMAIL });
    const [bob, eve, path] = [asUser(server, "bob"), asUser(server, "eve"), `user/bob/${name}/`];
    assert.deepEqual(documentOf(await bob.get(path)), {});
    assert.deepEqual(documentOf(await bob.call("PUT", path, { body: first })), first);
    await forbidden(eve.get(path));
    await forbidden(eve.call("PUT", path, { body: second }));
    await server.restart();
    assert.deepEqual(documentOf(await server.get(path)), first);
    await bob.call("PUT", path, { body: await bob.get(path) });
    assert.deepEqual(documentOf(await server.get(path)), first);
    await bob.call("PUT", path, { body: second });
    assert.deepEqual(documentOf(await bob.get(path)), second);
  });
}

test("addresses go into a message, and into no profile, row or bell", async (t) => {
  const server = await startQueue(t, { news: BOTH });
  const addresses = { email: "hidden@example.org", push: ["hidden-token"] };
  await server.post("user/", { id: "bob", data: {} });
  await notify(server, "bob", "news");
  await setAddresses(server, "bob", addresses);
  assert.deepEqual((await deliver(server))[0].addresses, addresses);
  assert.doesNotMatch(JSON.stringify([await server.get("user/bob/"), await rows(server), await bell(server, "bob")]), /hidden/);
});

test("malformed preferences and addresses are refused, and the old ones stay", async (t) => {
  const server = await startQueue(t, { news: EMAIL });
  await prefer(server, "bob", { timezone: "Asia/Tokyo" });
  for (const [set, field, values] of [
    [prefer, "timezone", ["Mars/Olympus", "", 7, "/etc/localtime", "../zoneinfo/UTC"]],
    [prefer, "quiet_hours", ["night", { from: "22:00" }, { from: "24:30", to: "07:00" }, { from: "9", to: "10:00" }]],
    [prefer, "methods", [["email"], { email: "no" }]],
    [prefer, "reasons", [true, { news: "no" }, { news: { email: 0 } }]],
    [prefer, "timezoen", ["UTC"]],
    [setAddresses, "email", ["nobody", "a@example.org\r\nBcc: b@example.org", 7]],
    [setAddresses, "push", ["token", [7], [""]]],
  ]) {
    for (const value of values) await refused(set(server, "bob", { [field]: value }), { detail: new RegExp(field) });
  }
  assert.deepEqual(documentOf(await server.get("user/bob/preferences/")), { timezone: "Asia/Tokyo" });
});

test("the narrowest preference decides, and a stopped row says so", async (t) => {
  const server = await startQueue(t, { news: BOTH, offer: BOTH, alarm: { ...EMAIL, critical: true } });
  for (const [user, preferences, stopped] of [
    ["a", { methods: { email: false } }, ["news email", "offer email"]],
    ["b", { reasons: { news: { email: false } } }, ["news email"]],
    ["c", { methods: { email: false }, reasons: { news: { email: true } } }, ["offer email"]],
    ["d", { reasons: { news: false, alarm: false } }, ["news email", "news in_app"]],
    ["e", { methods: { in_app: false } }, ["news in_app", "offer in_app"]],
  ]) {
    await prefer(server, user, preferences);
    for (const reason of ["news", "offer", "alarm"]) await notify(server, user, reason);
    await deliver(server);
    for (const row of await rows(server, { user_id: user })) {
      const isStopped = stopped.includes(`${row.reason} ${row.delivery_method}`);
      await assertStatus(server, row, ...(isStopped ? ["cancelled", /preference/] : ["sent"]));
    }
  }
});

test("a changed preference cancels what is waiting, at once and for good", async (t) => {
  const server = await startQueue(t, { news: EMAIL, offer: EMAIL, alarm: { ...EMAIL, critical: true } });
  const wait = async (user, reason) => (await notify(server, user, reason, { scheduled_for: later(60) }))[0];
  const [news, ...kept] = [await wait("bob", "news"), await wait("bob", "offer"), await wait("bob", "alarm"), await wait("cy", "news")];
  await prefer(server, "bob", { methods: { email: false }, reasons: { offer: { email: true } } });
  await assertStatus(server, news, "cancelled", /preference/);
  await prefer(server, "bob", {});
  await advance(server, "1h");
  assert.equal((await deliver(server)).length, 3);
  for (const row of kept) await assertStatus(server, row, "sent");
});

test("quiet hours postpone all but the bell and critical reasons, by the user's clock", async (t) => {
  const server = await startQueue(t, { news: BOTH, alarm: { ...EMAIL, critical: true } });
  await prefer(server, "bob", { timezone: "Asia/Tokyo", quiet_hours: { from: "20:30", to: "07:00" } });
  await prefer(server, "cy", { quiet_hours: { from: "12:00", to: "13:00" } });
  await prefer(server, "dee", { quiet_hours: { from: "20:30", to: "07:00" } });
  for (const user of ["bob", "cy", "dee"]) await notify(server, user, "news");
  await notify(server, "bob", "alarm");
  const sent = async () => (await deliver(server)).map(({ user_id, reason }) => `${user_id} ${reason}`).sort();

  assert.deepEqual(await sent(), ["bob alarm", "dee news"]);
  assert.equal((await bell(server, "bob")).length, 1);
  const [postponed] = await rows(server, { user_id: "bob", reason: "news", delivery_method: "email" });
  assert.equal((await assertStatus(server, postponed, "scheduled", /quiet hours/)).attempts, 0);
  for (const [now, expected] of [["12:59", []], ["13:00", ["cy news"]], ["21:59", []], ["22:00", ["bob news"]]]) {
    await setClock(server, `2040-01-10T${now}:00Z`);
    assert.deepEqual(await sent(), expected, now);
  }
});

test("an unsubscribe link needs no token, changes nothing on GET, and turns off one reason's method on POST", async (t) => {
  const server = await startQueue(t, { news: BOTH, alarm: { ...EMAIL, critical: true } });
  const [user, visitor] = ["zoë", server.as(null)];
  const preferences = async () => documentOf(await server.get(`user/${encodeURIComponent(user)}/preferences/`));
  const before = { timezone: "Asia/Tokyo", reasons: { news: { sms: false } } };
  await prefer(server, encodeURIComponent(user), before);
  await notify(server, user, "alarm");
  assert.equal((await deliver(server))[0].unsubscribe_path, undefined);
  await notify(server, user, "news");
  const [{ unsubscribe_path: path }] = await deliver(server);
  const [waiting] = await notify(server, user, "news", { delivery_method: "email", scheduled_for: later(5) });

  const form = await visitor.request("GET", path);
  assert.deepEqual([form.status, /html/.test(form.headers["content-type"])], [200, true]);
  assert.match(form.text, /<form[^>]*method="?post/i);
  for (const forged of [path.replace(encodeURIComponent(user), "bob"), path.replace("/news/", "/alarm/"), path.replace("/email/", "/in_app/")]) {
    assert.equal((await visitor.request("POST", forged)).status, 403);
  }
  assert.deepEqual(await preferences(), before);

  const oneClick = { body: "List-Unsubscribe=One-Click", headers: { "content-type": "application/x-www-form-urlencoded" } };
  assert.ok((await visitor.request("POST", path, oneClick)).status < 300);
  assert.deepEqual(await preferences(), { ...before, reasons: { news: { sms: false, email: false } } });
  await settle(server);
  await assertStatus(server, waiting, "cancelled", /preference/);
});

test("unsubscribing from one method of a reason that is off turns no other method on", async (t) => {
  const server = await startQueue(t, { news: BOTH });
  await notify(server, "bob", "news", { delivery_method: "email" });
  const [{ unsubscribe_path }] = await deliver(server);
  await prefer(server, "bob", { reasons: { news: false } });
  await server.as(null).call("POST", unsubscribe_path);
  await notify(server, "bob", "news");
  assert.deepEqual([await bell(server, "bob"), await deliver(server)], [[], []]);
});
