import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { addFollowers, patch, post } from "../scripts/support.mjs";
import {
  advance, assertStatus, bell, BOTH, claim, deliver, later, notify, prefer, react, recipients, report, rows, setAddresses, settle, startQueue,
} from "./support.mjs";

const hooks = `
  function script.on_activity(activity)
    if activity.tell then return { notify = { { user_id = activity.tell, reason = "news", delay = activity.delay } } } end
    if activity.announce then
      return { notify = { { followers = "user:ann", reason = "news", attributes = { quote = activity.text } } } }
    end
  end
  function script.on_reaction(reaction)
    return { notify = { { user_id = "bob", reason = "news", delay = reaction.data.delay, attributes = reaction.data } } }
  end`;
const news = { ...BOTH, text: "{{activity.text}}" };
const start = (t) => startQueue(t, { news }, { hooks, scripts: ["visibility"] });

async function assertNothingGoes(server, detail) {
  await advance(server, "5m");
  assert.deepEqual([await deliver(server), await bell(server, "bob")], [[], []]);
  const stopped = await rows(server, { user_id: "bob" });
  assert.equal(stopped.length, 2);
  for (const row of stopped) await assertStatus(server, row, "cancelled", detail);
}

for (const [what, detail, happen] of [
  ["the post is removed", /deleted/, (server, { id }) => server.remove("user:ann", id)],
  ["the post is erased", /deleted/, (server, { id }) => server.post("data_privacy/delete_activities/", { activities: [{ id }] })],
  ["the post is made private", /hidden/, (server, activity) => patch(server, activity, { visibility: "only_me" })],
  ["the recipient blocks the sender", /blocked/, (server) => server.post("user/bob/blocks/", { target: "ann" })],
  ["the sender blocks the recipient", /blocked/, (server) => server.post("user/ann/blocks/", { target: "bob" })],
  ["the recipient mutes the sender", /muted/, (server) => server.post("user/bob/mutes/", { target: "ann" })],
]) {
  test(`nothing goes if, while it waits, ${what}`, async (t) => {
    const server = await start(t);
    await happen(server, await post(server, "ann", "post", { tell: "bob", delay: "5m" }));
    await assertNothingGoes(server, detail);
  });
}

test("a block cancels what is waiting, even if it is lifted before that falls due", async (t) => {
  const server = await start(t);
  await post(server, "ann", "post", { tell: "bob", delay: "5m" });
  await server.post("user/bob/blocks/", { target: "ann" });
  await server.delete("user/bob/blocks/ann/");
  await assertNothingGoes(server, /blocked/);
});

test("nothing goes about a blocked author's post, whoever sends it", async (t) => {
  const server = await start(t);
  await server.post("user/bob/blocks/", { target: "ann" });
  await notify(server, "bob", "news", { activity_id: (await post(server, "ann", "post")).id });
  await assertNothingGoes(server, /blocked|hidden/);
});

test("a mute works one way, and removal from one feed of two deletes nothing", async (t) => {
  const server = await start(t);
  await server.post("user/ann/mutes/", { target: "bob" });
  const { id } = await post(server, "ann", "post", { tell: "bob", delay: "5m", to: ["tag:owls"] });
  await server.remove("tag:owls", id);
  await advance(server, "5m");
  assert.deepEqual(recipients(await deliver(server)), ["bob"]);
});

for (const [how, remove] of Object.entries({
  deleted: (server, { id }) => server.delete(`reaction/${id}/`),
  "soft-deleted": (server, { id }) => server.delete(`reaction/${id}/`, { soft: true }),
  "left without its post": (server, { activity_id }) => server.remove("user:bob", activity_id),
})) {
  test(`an email about a comment is cancelled, with the reason, when the comment is ${how}`, async (t) => {
    const server = await start(t);
    await remove(server, await react(server, "ann", "comment", await post(server, "bob", "post"), { data: { delay: "5m" } }));
    await assertNothingGoes(server, /deleted/);
  });

  test(`the bell forgets a comment that is ${how}`, async (t) => {
    const server = await start(t);
    const comment = await react(server, "ann", "comment", await post(server, "bob", "post"));
    await notify(server, "bob", "news", { key: "other" });
    assert.equal((await bell(server, "bob")).length, 2);
    await remove(server, comment);
    assert.deepEqual((await bell(server, "bob")).map(({ object }) => object), ["other"]);
  });
}

test("a retry passes the gate again", async (t) => {
  const server = await start(t);
  const activity = await post(server, "ann", "post", { tell: "bob" });
  await report(server, await claim(server), "retry");
  await patch(server, activity, { visibility: "only_me" });
  await advance(server, "1m");
  assert.deepEqual(await claim(server), []);
});

test("a delivered entry's activity is embedded only while the user may see it", async (t) => {
  const server = await start(t);
  const activity = await post(server, "ann", "post", { tell: "bob", title: "regretted" });
  const enriched = async () => JSON.stringify(await server.get("enrich/feed/notification/bob/"));
  await settle(server);
  assert.match(await enriched(), /regretted/);
  await patch(server, activity, { visibility: "only_me" });
  assert.doesNotMatch(await enriched(), /regretted/);
});

for (const script of [["visibility", { default: "followers" }], "locked_accounts"]) {
  test(`${[script].flat()[0]} hides a stranger's posts, but not the news that they follow you`, async (t) => {
    const server = await startQueue(t, { follow: {} }, { scripts: [script] });
    await server.post("user/", { id: "ann", data: { locked: true } });
    const { id } = await post(server, "ann", "post");
    for (const fields of [{ from_user_id: "ann" }, {}, { activity_id: id }]) await notify(server, "bob", "follow", fields);
    assert.deepEqual((await bell(server, "bob")).map(({ actor }) => actor).sort(), ["ann", "system"]);
  });
}

test("removing a post stops its broadcast, and empties the bells that it reached", async (t) => {
  const server = await start(t);
  await addFollowers(server, "user:ann", 3000);
  const early = await post(server, "ann", "early", { announce: true });
  await settle(server);
  await server.remove("user:ann", early.id);
  await server.remove("user:ann", (await post(server, "ann", "late", { announce: true })).id);
  assert.deepEqual(await deliver(server), []);
  for (const fan of ["fan0", "fan999", "fan2999"]) assert.deepEqual(await bell(server, fan), []);
});

const filesWith = (server, text) => readdirSync(server.data).filter((name) => readFileSync(join(server.data, name)).includes(text));

test("erasing a user leaves no trace of their notifications, preferences or addresses", async (t) => {
  const server = await start(t);
  const user = "vanishing";
  await prefer(server, user, { timezone: "Pacific/Chatham" });
  await setAddresses(server, user, { email: "private-box@example.org", push: ["private-token"] });
  await addFollowers(server, "user:ann", 3);
  for (const scheduled_for of [undefined, later(60)]) {
    const fields = { scheduled_for, key: "private-key", additional_attributes: { note: "private-note" } };
    await notify(server, user, "news", { from_user_id: "ann", ...fields });
    await notify(server, "bob", "news", { from_user_id: user, ...fields });
    await notify(server, undefined, "news", { followers: "user:ann", from_user_id: user, ...fields });
  }
  await post(server, user, "post", { tell: "bob", text: "private-words" });
  await deliver(server);
  const kept = await notify(server, "bob", "news", { from_user_id: "ann", scheduled_for: later(60) });
  const traces = [user, "Pacific/Chatham", "private-box", "private-token", "private-key", "private-note", "private-words"];
  for (const trace of traces) assert.notDeepEqual(filesWith(server, trace), [], trace);

  await server.delete(`data_privacy/user/${user}/`);
  for (const trace of traces) assert.deepEqual(filesWith(server, trace), [], trace);
  assert.deepEqual([await rows(server), await bell(server, "bob")], [kept, []]);
});

for (const [what, erase] of Object.entries({
  post: (server, { activity_id: id }) => server.post("data_privacy/delete_activities/", { activities: [{ id }] }),
  comment: (server, { id }) => server.post("data_privacy/delete_reactions/", { ids: [id] }),
})) {
  test(`erasing a ${what} erases what notifications quoted of it`, async (t) => {
    const server = await start(t);
    const activity = await post(server, "cy", "post", { text: "words-of-the-post" });
    const comment = await react(server, "ann", "comment", activity, { data: { text: "words-of-the-comment" } });
    await deliver(server);
    await erase(server, comment);
    assert.deepEqual(filesWith(server, `words-of-the-${what}`), []);
  });
}

test("erasing a post waits until it has left every bell and row that quoted it", async (t) => {
  const server = await start(t);
  await addFollowers(server, "user:ann", 3000);
  const { id } = await post(server, "ann", "post", { announce: true, text: "words-of-the-post" });
  await settle(server);
  await server.post("data_privacy/delete_activities/", { activities: [{ id }] });
  assert.deepEqual(filesWith(server, "words-of-the-post"), []);
});
