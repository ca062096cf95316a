import assert from "node:assert/strict";
import { test } from "node:test";
import { asUser, post } from "../scripts/support.mjs";
import { assertKeys, forbidden, note, range, refused, startServer } from "../support/index.mjs";
import {
  advance, assertStatus, assertTime, bell, BOTH, cancel, claim, deliver, EMAIL, later, notify, notifyAll, recipients,
  report, rows, settle, START, startQueue,
} from "./support.mjs";

const idsOf = (list) => list.map(({ id }) => id);

test("a notification is one row for each method of its reason", async (t) => {
  const server = await startQueue(t, { news: BOTH });
  const { id: activity_id } = await post(server, "ann", "post");
  const given = { from_user_id: "ann", key: "k", activity_id, additional_attributes: { a: { b: [1] } } };
  const made = await notify(server, "bob", "news", { ...given, scheduled_for: later(5) });

  assert.deepEqual(made.map((row) => row.delivery_method).sort(), ["email", "in_app"]);
  for (const { id, delivery_method: _, scheduled_for, created_at, updated_at, ...rest } of made) {
    assert.match(id, /^\d+$/);
    assertTime(scheduled_for, later(5));
    assertTime(created_at, START);
    assertTime(updated_at, START);
    const fresh = { status: "scheduled", status_detail: "", sent_at: null, cancelled: false, attempts: 0 };
    assert.deepEqual(rest, { user_id: "bob", reason: "news", ...given, ...fresh });
  }
  assert.deepEqual(await rows(server), made);

  const [bare, ...others] = await notify(server, "bob", "news", { delivery_method: "email" });
  assert.deepEqual([bare.from_user_id, bare.key, bare.activity_id, bare.additional_attributes, others], [null, null, null, {}, []]);
});

test("a row goes when it falls due, and not before", async (t) => {
  const server = await startQueue(t, { news: BOTH });
  const made = await notify(server, "bob", "news", { scheduled_for: later(5) });
  await advance(server, "299s");
  assert.deepEqual([await bell(server, "bob"), await deliver(server)], [[], []]);
  await advance(server, "1s");
  assert.deepEqual([(await bell(server, "bob")).length, (await deliver(server)).length], [1, 1]);
  for (const row of made) assertTime((await assertStatus(server, row, "sent")).sent_at, later(5));
});

test("with nothing configured, the shipped reasons reach the bell on the real clock", async (t) => {
  const server = await startServer(t);
  for (const reason of ["mention", "comment", "like", "follow"]) await notify(server, "bob", reason, { from_user_id: "ann" });
  await notify(server, "bob", "like", { from_user_id: "cy", scheduled_for: new Date(Date.now() + 50).toISOString() });
  while ((await rows(server, { status: "sent" })).length < 5);

  assert.deepEqual([...new Set((await rows(server)).map((row) => row.delivery_method))], ["in_app"]);
  assert.equal((await asUser(server, "bob").read("notification:bob")).unseen, 4);
  assert.ok((await server.request("POST", "/admin/clock", { body: { advance: "1h" } })).status >= 400);
});

test("an in_app row becomes an entry of the bell", async (t) => {
  const server = await startQueue(t, { news: { subject: "On {{topic}}", text: "More on {{topic}}" } });
  const { id: activity_id } = await post(server, "ann", "post");
  const additional_attributes = { topic: "owls" };
  const made = await notifyAll(server, [{ from_user_id: "ann", activity_id }, { key: "k" }, {}].map(
    (fields) => ({ user_id: "bob", reason: "news", additional_attributes, ...fields }),
  ));
  const entries = await bell(server, "bob");
  const [full, keyed, bare] = made.map(({ id }) => entries.find((entry) => entry.foreign_id === `notification:${id}`));

  assert.deepEqual([full.actor, full.sender, full.verb, full.object], ["ann", "SU:ann", "news", `SA:${activity_id}`]);
  assert.deepEqual([full.subject, full.text, full.additional_attributes], ["On owls", "More on owls", additional_attributes]);
  assert.deepEqual([keyed.actor, keyed.object, bare.object], ["system", "k", `notification:${made[2].id}`]);
  assert.equal((await rows(server)).length, 3);
});

test("a type for the verb that is a reason's name takes nothing from the bell's entry", async (t) => {
  const hooks = `script.types = { comment = { fields = { text = {} } } }`;
  const server = await startQueue(t, { comment: { subject: "A comment" } }, { hooks });
  await notify(server, "bob", "comment");
  assert.equal((await bell(server, "bob"))[0].subject, "A comment");

  await post(server, "ann", "post", { verb: "comment", queued_notification: true, subject: "undeclared" });
  assert.equal((await server.read("user:ann")).results[0].subject, undefined);
});

test("an in_app row fails, saying why, if its user can have no bell", async (t) => {
  const server = await startQueue(t, { news: {} });
  await assertStatus(server, (await notify(server, "a b", "news"))[0], "failed", /cannot name a feed/);
});

test("an entry added straight to a bell is listed as sent, once", async (t) => {
  const server = await startQueue(t, {});
  const wave = note("x", { actor: "SU:ann", verb: "wave", foreign_id: "w", time: "2020-01-01T00:00:00" });
  for (let round = 0; round < 2; round++) await server.add("notification:bob", wave);
  await server.add("user:ann", note("y", { verb: "nudge", to: ["notification:bob"] }));
  const listed = (await rows(server, { user_id: "bob" })).map((row) => [row.reason, row.from_user_id, row.delivery_method, row.status]);
  assert.deepEqual(listed, [["wave", "ann", "in_app", "sent"], ["nudge", "ann", "in_app", "sent"]]);
});

test("a batch is stored whole or not at all", async (t) => {
  const server = await startQueue(t, { news: EMAIL });
  const batch = (count) => range(count, (i) => ({ user_id: `u${i}`, reason: "news" }));
  await refused(notifyAll(server, [...batch(3), { user_id: "bob", reason: "nwes" }]), { detail: /news/ });
  await refused(notifyAll(server, batch(1001)), { detail: /1,?000/ });
  assert.deepEqual(await rows(server), []);

  const made = await notifyAll(server, batch(1000));
  assert.deepEqual(made.map((row) => row.user_id), range(1000, (i) => `u${i}`));
  assert.deepEqual(idsOf(await rows(server)), idsOf(made));
  assert.deepEqual(recipients(await deliver(server)), recipients(made));
});

test("bad input is refused by name, and stores nothing", async (t) => {
  const attributes = { size: { type: "integer", required: true, max: 9 } };
  const server = await startQueue(t, { news: EMAIL, sized: { attributes } });
  await refused(notify(server, "bob", "gossip"), { detail: /gossip.*news.*sized/ });
  for (const [field, values] of Object.entries({
    user_id: [undefined, "", [], "x".repeat(300)],
    reason: [undefined, 7],
    from_user_id: ["", {}],
    delivery_method: ["sms", 7],
    scheduled_for: ["soon", true],
    activity_id: ["nonsense"],
    key: [{}, "x".repeat(5000)],
    additional_attributes: ["text", [1], { big: "x".repeat(8200) }],
    followers: ["user:ann"],
  })) {
    for (const value of values) await refused(notify(server, "bob", "news", { [field]: value }), { detail: new RegExp(field) });
  }
  for (const size of [undefined, "1", 10]) {
    await refused(notify(server, "bob", "sized", { additional_attributes: { size } }), { detail: /size/ });
  }
  await refused(notify(server, undefined, "news", { followers: "nowhere:ann" }), { detail: /nowhere/ });
  await refused(notifyAll(server, ["text"]));
  for (const [field, value] of Object.entries({ status: "lost", id: "x", id_lt: "x", sent_after: "soon", activity_id: "x" })) {
    await refused(rows(server, { [field]: value }), { field });
  }
  assert.deepEqual(await rows(server), []);

  const [row] = await notify(server, "bob", "sized", { additional_attributes: { size: 9, other: true } });
  assert.deepEqual(row.additional_attributes, { size: 9, other: true });
});

test("rows are listed by any column or attribute", async (t) => {
  const server = await startQueue(t, { news: EMAIL, offer: { methods: { sms: {} } } });
  const { id: activity_id } = await post(server, "ann", "post");
  const [a, b, c, d] = await notifyAll(server, [
    { user_id: "bob", reason: "news", from_user_id: "ann", additional_attributes: { city: "Köln", n: 1 } },
    { user_id: "bob", reason: "offer", key: "k", scheduled_for: later(10), additional_attributes: { n: 1, paid: true } },
    { user_id: "cy", reason: "news", activity_id, scheduled_for: later(20), additional_attributes: { city: "Köln", n: 2 } },
    { user_id: "cy", reason: "offer", from_user_id: "ann", scheduled_for: later(30), additional_attributes: { "a.b": "' OR 1" } },
  ]);
  await deliver(server);
  await advance(server, "20m");
  await deliver(server);
  await cancel(server, { id: d.id });

  for (const [query, expected] of [
    [{ id: b.id }, [b]],
    [{ user_id: "bob" }, [a, b]],
    [{ user_id: "nobody" }, []],
    [{ from_user_id: "ann" }, [a, d]],
    [{ reason: "offer" }, [b, d]],
    [{ delivery_method: "email" }, [a, c]],
    [{ status: "sent" }, [a, c]],
    [{ status: "scheduled" }, [b]],
    [{ cancelled: true }, [d]],
    [{ cancelled: false }, [a, b, c]],
    [{ key: "k" }, [b]],
    [{ activity_id }, [c]],
    [{ scheduled_after: later(5), scheduled_before: later(25) }, [b, c]],
    [{ sent_after: later(5) }, [c]],
    [{ sent_before: later(5) }, [a]],
    [{ "attr.city": "Köln" }, [a, c]],
    [{ "attr.n": 1 }, [a, b]],
    [{ "attr.paid": true }, [b]],
    [{ "attr.a.b": "' OR 1" }, [d]],
    [{ "attr.city": "Köln", "attr.n": 2 }, [c]],
    [{ "attr.n": 1, reason: "news", user_id: "bob" }, [a]],
    [{ id_lt: c.id }, [a, b]],
  ]) {
    for (const limit of [1, 100]) {
      assert.deepEqual(idsOf(await rows(server, { ...query, limit })), idsOf(expected), JSON.stringify(query));
    }
  }
  assert.equal((await server.get("notifications/", { limit: 4 })).next, "");
});

test("a cancel stops exactly the waiting rows that it names", async (t) => {
  const server = await startQueue(t, { news: { methods: { email: {}, sms: {} } }, offer: EMAIL });
  for (const [filter, expected] of [
    [{ key: "k" }, [0, 1, 3]],
    [{ user_id: "bob", key: "k" }, [0, 1]],
    [{ user_id: "bob", reason: "offer" }, [2]],
    [{ user_id: "bob", from_user_id: "ann" }, [0, 1]],
    [{ user_id: "bob", reason: "news", delivery_method: "sms" }, [1]],
    [{ key: "other" }, []],
  ]) {
    const made = await notifyAll(server, [
      { user_id: "bob", reason: "news", from_user_id: "ann", key: "k", delivery_method: "email" },
      { user_id: "bob", reason: "news", from_user_id: "ann", key: "k", delivery_method: "sms" },
      { user_id: "bob", reason: "offer" },
      { user_id: "cy", reason: "offer", from_user_id: "ann", key: "k" },
    ]);
    assert.equal(await cancel(server, { ...filter, detail: "not wanted" }), expected.length);
    assert.equal(await cancel(server, filter), 0);
    await deliver(server, "email");
    await deliver(server, "sms");
    for (const [i, row] of made.entries()) {
      await assertStatus(server, row, ...(expected.includes(i) ? ["cancelled", /not wanted/] : ["sent"]));
    }
  }
  for (const filter of [{}, { reason: "news" }, { delivery_method: "email" }, { id: "x" }]) await refused(cancel(server, filter));
});

test("a row that is being sent is not counted by a cancel, and is not tried again", async (t) => {
  const server = await startQueue(t, { news: EMAIL });
  const made = await notifyAll(server, ["a", "b", "c"].map((user_id) => ({ user_id, reason: "news", key: "k" })));
  const messages = await claim(server);
  assert.equal(await cancel(server, { key: "k" }), 0);
  await report(server, messages.filter(({ user_id }) => user_id === "a"), "sent");
  await report(server, messages.filter(({ user_id }) => user_id === "b"), "retry");
  await advance(server, "1d");

  assert.deepEqual(await claim(server), []);
  await assertStatus(server, made[0], "sent");
  for (const row of made.slice(1)) await assertStatus(server, row, "cancelled", /cancelled/);
});

test("a repeated Idempotency-Key makes no second row", async (t) => {
  const server = await startQueue(t, { news: EMAIL });
  const options = { body: { user_id: "bob", reason: "news" }, headers: { "idempotency-key": "once" } };
  const first = await server.call("POST", "notifications/", options);
  assert.deepEqual((await server.call("POST", "notifications/", options)).results, first.results);
  assert.equal((await rows(server)).length, 1);
});

test("the queue's calls need a server token", async (t) => {
  const server = await startQueue(t, { news: EMAIL });
  const bob = asUser(server, "bob");
  await forbidden(notify(bob, "bob", "news"));
  await forbidden(rows(bob, { user_id: "bob" }));
  await forbidden(cancel(bob, { user_id: "bob", reason: "news" }));
  await forbidden(bob.post("notifications/claim/", { delivery_method: "email" }));
  await forbidden(bob.post("notifications/retry/", { delivery_method: "email" }));
  await forbidden(report(bob, [{ claim: "1" }], "sent"));
  await forbidden(settle(bob));
});

test("TCP reaches the same queue", async (t) => {
  const server = await startQueue(t, { news: { methods: { email: { delay: "1m" } } } });
  const redis = server.redis();
  const add = async (n) =>
    (await redis.json("NOTIFICATION.ADD", { user_id: "bob", reason: "news", additional_attributes: { n } })).results[0];
  const [kept, dropped] = [await add(1), await add(2)];
  assert.deepEqual((await redis.json("NOTIFICATION.LIST", "USER_ID", "bob", "ATTR", { n: "1" })).results, [kept]);
  assert.equal((await redis.json("NOTIFICATION.CANCEL", { id: dropped.id })).cancelled, 1);
  await redis.json("USER.SET_ADDRESSES", "bob", { email: "bob@example.org" });
  await redis.json("USER.SET_PREFERENCES", "bob", { timezone: "Asia/Tokyo" });
  assert.equal((await redis.json("USER.ADDRESSES", "bob")).email, "bob@example.org");
  assert.equal((await redis.json("USER.PREFERENCES", "bob")).timezone, "Asia/Tokyo");
  assertTime((await redis.json("SERVER.CLOCK", { advance: "1m" })).now, later(1));

  const [message, ...others] = (await redis.json("NOTIFICATION.CLAIM", { delivery_method: "email" })).results;
  assert.deepEqual([idsOf(message.notifications), others], [[kept.id], []]);
  assertKeys(message.addresses, ["email"]);
  assert.equal((await redis.json("NOTIFICATION.REPORT", { results: [{ claim: message.claim, status: "failed" }] })).reported, 1);
  assert.equal((await redis.json("NOTIFICATION.RETRY", { id: kept.id })).retried, 1);
  await refused(redis.json("NOTIFICATION.ADD", { user_id: "bob", reason: "gossip" }), { detail: /news/ });
});
