import assert from "node:assert/strict";
import { test } from "node:test";
import { addFollowers, patch, post } from "../scripts/support.mjs";
import { at, range, refused } from "../support/index.mjs";
import {
  advance, assertStatus, assertTime, bell, BOTH, cancel, deliver, EMAIL, later, notify, react, recipients, rows, settle, startQueue,
} from "./support.mjs";

// Each write carries the effects that it is to have.
const hooks = `
  local function effects(json) return json and freshet.json_decode(json) end
  function script.on_activity(activity) return effects(activity.effects) end
  function script.on_reaction(reaction) return effects(reaction.data.effects) end
  function script.on_follow(follow) return effects(follow.data.effects) end`;
const having = (effects) => ({ effects: JSON.stringify(effects) });
const telling = (...users) => having({ notify: users.map((user_id) => ({ user_id, reason: "news" })) });
const start = (t, news = EMAIL) => startQueue(t, { news }, { hooks });
const broadcast = (server, fields) => notify(server, undefined, "news", { followers: "user:ann", ...fields });
const fans = (count) => range(count, (i) => `fan${i}`).sort();

test("a notify effect is stored with its write, about the activity and from its author", async (t) => {
  const server = await start(t, { methods: { email: {}, sms: {} } });
  const effect = { user_id: "bob", reason: "news", key: "k", attributes: { n: 1 }, delivery_method: "sms", delay: "5m" };
  const { id } = await post(server, "ann", "post", having({ notify: [effect] }));
  const [row, ...others] = await rows(server);
  assert.deepEqual(others, []);
  assert.deepEqual(
    [row.user_id, row.from_user_id, row.activity_id, row.key, row.additional_attributes, row.delivery_method],
    ["bob", "ann", id, "k", { n: 1 }, "sms"],
  );
  assertTime(row.scheduled_for, later(5));
});

test("a refused write notifies and cancels nothing, and a bad effect refuses its write", async (t) => {
  const server = await start(t, { ...EMAIL, attributes: { n: { type: "integer" } } });
  const [waiting] = await notify(server, "cy", "news", { key: "k" });
  const limit = { key: "posts", max: 1 };
  await post(server, "ann", "first", having({ limit }));
  const effects = { notify: [{ user_id: "bob", reason: "news" }], cancel: [{ key: "k" }] };
  await refused(post(server, "ann", "second", having({ ...effects, limit })), { status: 429 });

  for (const bad of [
    { notify: [{ user_id: "bob", reason: "gossip" }] },
    { notify: [{ reason: "news" }] },
    { notify: [{ user_id: "bob", reason: "news", attributes: { n: "one" } }] },
    { notify: [{ user_id: "bob", reason: "news", dealy: "1m" }] },
    { notify: [{ followers: "nowhere:ann", reason: "news" }] },
    { cancel: [{ reason: "news" }] },
  ]) {
    await assert.rejects(post(server, "ann", "bad", having({ ...effects, ...bad })), undefined, JSON.stringify(bad));
  }
  assert.deepEqual([await server.objects("user:ann"), await rows(server)], [["first"], [waiting]]);
});

test("an effect reaches each user once and never the sender, whom a direct call may tell", async (t) => {
  const server = await start(t);
  for (const user of ["ann", "bob", "cy"]) await server.follow(`timeline:${user}`, "user:ann");
  await server.follow("user:cy", "user:ann");
  const targets = [{ user_id: "ann" }, { user_id: "bob" }, { user_id: "bob" }, { followers: "user:ann" }];
  await post(server, "ann", "post", having({ notify: targets.map((target) => ({ ...target, reason: "news" })) }));
  assert.deepEqual(recipients(await deliver(server)), ["bob", "cy"]);
  await notify(server, "ann", "news", { from_user_id: "ann" });
  assert.deepEqual(recipients(await deliver(server)), ["ann"]);
});

test("edits and re-adds notify only those who were not told", async (t) => {
  const server = await start(t);
  await server.follow("timeline:fan", "user:ann");
  const effects = (...users) => having({ notify: [{ followers: "user:ann" }, ...users.map((user_id) => ({ user_id }))].map((to) => ({ ...to, reason: "news" })) });
  const add = () => post(server, "ann", "post", { foreign_id: "p", time: at(1), ...effects("bob") });
  const activity = await add();
  assert.deepEqual(recipients(await deliver(server)), ["bob", "fan"]);
  await add();
  await patch(server, activity, effects("bob", "cy"));
  assert.deepEqual(recipients(await deliver(server)), ["cy"]);

  const reaction = await react(server, "dee", "comment", activity, { data: telling("bob") });
  await server.call("PUT", `reaction/${reaction.id}/`, { body: { data: telling("bob", "eve") } });
  await react(server, "dee", "comment", activity, { data: telling("bob") });
  const told = (await deliver(server)).map(({ notifications: [row] }) => [row.user_id, row.from_user_id, row.activity_id]);
  assert.deepEqual(told.sort(), ["bob", "bob", "eve"].map((user) => [user, "dee", activity.id]));
});

test("a write's cancels come before its notifications", async (t) => {
  const server = await start(t);
  const effects = having({ notify: [{ user_id: "bob", reason: "news", key: "k" }], cancel: [{ key: "k" }] });
  const first = await post(server, "ann", "first", effects);
  await post(server, "ann", "second", effects);
  await react(server, "cy", "like", first, { data: effects });
  assert.deepEqual((await rows(server)).map(({ status }) => status), ["cancelled", "cancelled", "scheduled"]);
});

test("a follow notifies only when it is newly made", async (t) => {
  const server = await start(t);
  for (let round = 0; round < 2; round++) await server.follow("timeline:bob", "user:ann", { data: telling("ann") });
  const request = having({ pending: true, notify: [{ user_id: "ann", reason: "news" }] });
  for (let round = 0; round < 2; round++) await server.follow("timeline:cy", "user:ann", { data: request });
  await server.call("PUT", "feed/user/ann/followers/timeline:cy/");
  const capped = having({ cap: 1, notify: [{ user_id: "dee", reason: "news" }] });
  await refused(server.follow("timeline:bob", "user:dee", { data: capped }));
  assert.deepEqual((await rows(server)).map((row) => [row.user_id, row.from_user_id]), [["ann", "bob"], ["ann", "cy"]]);
});

test("a broadcast reaches each follower once by each method, but not the sender", async (t) => {
  const server = await start(t, BOTH);
  await addFollowers(server, "user:ann", 2300);
  for (const source of ["user:fan7", "timeline:ann"]) await server.follow(source, "user:ann");
  await server.follow("timeline:asking", "user:ann", { data: having({ pending: true }) });
  await server.follow("timeline:gone", "user:ann");
  await server.unfollow("timeline:gone", "user:ann", { keep_history: true });
  assert.deepEqual(await broadcast(server, { from_user_id: "ann", additional_attributes: { n: 1 } }), []);
  await server.follow("timeline:latecomer", "user:ann");

  assert.deepEqual(recipients(await deliver(server)), fans(2300));
  assert.deepEqual(recipients(await rows(server, { delivery_method: "in_app", status: "sent", "attr.n": 1 })), fans(2300));
  assert.equal((await bell(server, "fan7")).length, 1);
});

test("a cancel stops a broadcast, whether or not it has expanded", async (t) => {
  const server = await start(t, { methods: { email: { delay: "1m" } } });
  await addFollowers(server, "user:ann", 5000);
  const redis = server.redis();
  await Promise.all([
    redis.json("NOTIFICATION.ADD", { followers: "user:ann", reason: "news", key: "all" }),
    redis.json("NOTIFICATION.CANCEL", { key: "all" }),
    redis.json("NOTIFICATION.ADD", { followers: "user:ann", reason: "news", key: "most" }),
    redis.json("NOTIFICATION.CANCEL", { key: "most", user_id: "fan999" }),
    redis.json("NOTIFICATION.CANCEL", { reason: "news", user_id: "fan998" }),
  ]);
  await advance(server, "1m");
  assert.deepEqual(recipients(await deliver(server)), fans(5000).filter((fan) => fan !== "fan999" && fan !== "fan998"));

  await broadcast(server, { key: "late" });
  await settle(server);
  assert.equal(await cancel(server, { key: "late" }), 5000);
});

test("a mention does not wait behind a broadcast", async (t) => {
  const server = await start(t, {});
  await addFollowers(server, "user:ann", 20_000);
  await broadcast(server);
  await post(server, "cy", "small", telling("bob"));
  await settle(server);
  const [mention] = await rows(server, { user_id: "bob" });
  const [last] = (await server.get("notifications/", { limit: 1 })).results;
  await assertStatus(server, mention, "sent");
  assert.ok(Number(last.id) - Number(mention.id) > 1000, "the write waited for the broadcast to expand");
});

test("a script can join bidders to an item, remind them, and withdraw the reminder", async (t) => {
  const server = await startQueue(t, { outbid: { subject: "Outbid on {{item}}", methods: { in_app: {}, email: { delay: "10m", unless: "seen", batch: true } } } }, {
    feeds: { item: { read: "any" } },
    hooks: `
      function script.on_activity(bid)
        return {
          limit = { key = bid.author, max = 30, per = "1m" },
          to = { bid.object },
          follow = { { source = "timeline:" .. bid.author, target = bid.object } },
          cancel = { { key = bid.object, user_id = bid.author } },
          notify = { { followers = bid.object, reason = "outbid", key = bid.object, attributes = { item = bid.object } } },
        }
      end`,
  });
  for (const user of ["bob", "cy", "bob"]) await post(server, user, "item:42", { verb: "bid" });
  await advance(server, "10m");
  assert.deepEqual((await deliver(server)).map(({ user_id, subject }) => [user_id, subject]), [["cy", "Outbid on item:42"]]);
});
