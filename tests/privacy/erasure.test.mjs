import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";
import { FEEDS, forbidden, note, noteAt, notes, range, refused, startServer, UNKNOWN_ID, userToken } from "../support/index.mjs";

const filesWith = (server, text) =>
  readdirSync(server.data).filter((name) => readFileSync(join(server.data, name)).includes(text));

const like = (server, user_id, activity_id, data) => server.post("reaction/", { kind: "like", user_id, activity_id, data });
const counts = async (server, id) =>
  (await server.get("enrich/activities/", { ids: id, withReactionCounts: true })).results[0].reaction_counts;

test("the official client exports ids, and deletes activities and reactions", async (t) => {
  const server = await startServer(t);
  const client = server.stream();
  await server.follow("timeline:bob", "user:ann");
  const [first, second] = await server.addAll("user:ann", [
    note("first", { text: "regretted-words" }),
    note("second", { actor: "SU:ann" }),
  ]);
  await server.add("user:bob", note("bob's", { actor: "bob" }));
  const reactions = [await like(server, "ann", second.id, { text: "regretted-like" }), await like(server, "ann", second.id)];

  assert.deepEqual((await client.exportUserActivitiesAndReactionIDs("ann")).export, {
    user_id: "ann",
    activity_count: 2,
    activity_ids: [second.id, first.id],
    reaction_count: 2,
    reaction_ids: reactions.map(({ id }) => id),
  });
  assert.deepEqual(await server.objects("timeline:bob"), ["second", "first"]);

  await client.deleteActivities([{ id: first.id, remove_from_feeds: ["user:ann"] }]);
  await client.deleteReactions([reactions[0].id, "unknown"]);
  assert.deepEqual(await server.objects("timeline:bob"), ["second"]);
  assert.deepEqual((await client.getActivities({ ids: [first.id] })).results, []);
  assert.deepEqual(await counts(server, second.id), { like: 1 });
  assert.deepEqual(filesWith(server, "regretted"), []);
  await forbidden(server.as(userToken("ann")).get("data_privacy/export_ids/ann"));
});

test("one call deletes an activity from every feed, with all of its reactions", async (t) => {
  const server = await startServer(t);
  const activity = noteAt("spread", 1, { actor: "SU:ann" });
  const { id } = await server.add("user:ann", { ...activity, to: ["user:cy"] });
  await server.add("user:di", activity);
  await server.addToMany(["timeline:ed"], activity);
  const redis = server.redis();
  await Promise.all(range(1200, (i) => redis.json("REACTION.ADD", { kind: "like", user_id: `u${i}`, activity_id: id })));

  await forbidden(server.as(userToken("bob")).delete(`activities/${id}/`));
  assert.deepEqual(await server.objects("user:cy"), ["spread"]);
  await server.as(userToken("ann")).delete(`activities/${id}/`);
  for (const feed of ["user:ann", "user:cy", "user:di", "timeline:ed"]) assert.deepEqual(await server.objects(feed), []);
  assert.deepEqual((await server.get(`reaction/activity_id/${id}/`)).results, []);
  await refused(server.delete("activities/nonsense/"), { field: "id" });
});

for (const [how, remove] of Object.entries({
  "deleting it": (server, comment) => server.as(userToken("zed")).delete(`reaction/${comment.id}/`),
  "the privacy call": (server, comment) => server.post("data_privacy/delete_reactions/", { ids: [comment.id] }),
  "deleting its activity": (server, comment) => server.delete(`activities/${comment.activity_id}/`),
  "erasing its user": (server) => server.delete("data_privacy/user/zed/"),
})) {
  test(`a much-liked comment goes over several changes, by ${how}`, async (t) => {
    const server = await startServer(t);
    const post = await server.add("user:ann", note("post"));
    const comment = { id: "c1", kind: "comment", user_id: "zed", activity_id: post.id };
    await server.post("reaction/", comment);
    const reply = await server.post("reaction/", { kind: "reply", user_id: "fan", parent: "c1" });
    const clients = range(20, () => server.redis());
    const likeOf = (i) => ({ kind: "like", user_id: "fan", parent: i % 2 ? "c1" : reply.id });
    await Promise.all(range(1200, (i) => clients[i % 20].json("REACTION.ADD", likeOf(i))));

    const before = (await server.status()).change;
    await remove(server, comment);
    assert.ok((await server.status()).change - before >= 3);
    await refused(server.get("reaction/c1/"), { status: 404 });
    assert.deepEqual((await server.get("reaction/user_id/fan/")).results, []);
    await server.post("reaction/", comment);
    assert.deepEqual((await server.get("reaction/c1/")).children_counts, {});
  });
}

const GONE = "zelda4711";

/** Interleaves the user's rows with others', so that they share pages, and pages split around them. */
async function liveAmongOthers(server, size) {
  const redis = server.redis();
  const kept = await server.add("user:bob", note("bob's", { actor: "bob" }));
  const who = (i) => (i % 3 === 0 ? GONE : `other${i % 50}`);
  const scatter = (i) => (i * 7919) % size;
  const text = (i) => `${who(i)} says `.repeat(1 + (i % 40));
  await Promise.all([
    ...range(size, (i) => redis.json("FEED.ADD", `user:${who(i)}`, noteAt(`${scatter(i)}:${who(i)}`, scatter(i), { actor: `SU:${who(i)}`, text: text(i) }))),
    ...range(size, (i) => redis.json("REACTION.ADD", { kind: "like", user_id: who(i), activity_id: kept.id, data: { text: text(i) } })),
    ...range(size, (i) => redis.json("FEED.FOLLOW", `timeline:f${scatter(i)}`, `user:${who(i)}`)),
    ...range(size, (i) => redis.json("USER.MUTE", `m${scatter(i)}`, who(i))),
  ]);
  await server.post("user/", { id: GONE, data: { name: `${GONE} Smith` } });
  await server.post("collections/pets/", { id: "rex", user_id: GONE, data: { owner: GONE } });
  await server.follow(`timeline:${GONE}`, "user:bob");
  await server.follow("timeline:bob", `user:${GONE}`);
  await server.unfollow("timeline:bob", `user:${GONE}`, { keep_history: true });
  await server.remove(`timeline:${GONE}`, kept.id);
  await server.add(`notification:${GONE}`, note(GONE, { actor: "bob", verb: "follow" }));
  await server.read(`notification:${GONE}`, { mark_seen: true });
  await server.post(`user/${GONE}/blocks/`, { target: "other1" });
  return kept;
}

const LIMITED = {
  config: {
    feeds: { ...FEEDS, notification: { kind: "notification", read: "owner" }, tag: { read: "any" } },
    scripts: ["./limit.lua"],
  },
  files: {
    "limit.lua": `return { on_activity = function(a) return { limit = { key = a.author, max = 9999, per = "1d" } } end }`,
  },
};

test("erasing a user leaves no trace in any answer or in the files, and nobody else loses anything", async (t) => {
  const server = await startServer(t, LIMITED);
  const kept = await liveAmongOthers(server, 3000);
  assert.equal((await server.objects("timeline:bob")).length, 25);
  assert.notDeepEqual(filesWith(server, GONE), []);

  const { feeds } = await server.delete(`data_privacy/user/${GONE}/`);
  assert.deepEqual(feeds, [`notification:${GONE}`, `timeline:${GONE}`, `user:${GONE}`]);
  assert.deepEqual(filesWith(server, GONE), []);
  await Promise.all(range(200, (i) => like(server, `other${i}`, UNKNOWN_ID)));
  assert.deepEqual(filesWith(server, GONE), []);
  for (const feed of [...feeds, "timeline:bob", "timeline:f0"]) assert.deepEqual((await server.read(feed)).results, []);
  assert.deepEqual(await server.following("timeline:f0"), []);
  assert.deepEqual(await server.followers("user:bob"), []);
  await refused(server.get(`user/${GONE}/`), { status: 404 });
  assert.deepEqual(await counts(server, kept.id), { like: 2000 });
  assert.equal((await server.get("feed/user/other1/count/")).count, 40);
  assert.equal((await server.get("stats/follow/", { followers: "user:other1" })).results.followers.count, 40);

  await server.follow("timeline:bob", `user:${GONE}`, { activity_copy_limit: 0 });
  await server.add(`user:${GONE}`, noteAt("a new start", 0));
  assert.deepEqual(await server.objects("timeline:bob"), ["a new start"]);
  await server.stop();
  assert.equal(execFileSync("sqlite3", [join(server.data, "freshet.db"), "PRAGMA integrity_check"], { encoding: "utf8" }), "ok\n");
});

test("a feed that merely shares the user's id is kept, unless its group is named", async (t) => {
  const server = await startServer(t, LIMITED);
  await server.add("tag:ann", note("about the name", { actor: "bob" }));
  await server.delete("data_privacy/user/ann/");
  assert.deepEqual(await server.objects("tag:ann"), ["about the name"]);
  await refused(server.delete("data_privacy/user/ann/", { groups: "tags" }), { field: "groups" });
  await server.delete("data_privacy/user/ann/", { groups: "tag" });
  assert.deepEqual(await server.objects("tag:ann"), []);
});

test("an erasure that a crash cuts short goes on at the next start", async (t) => {
  const server = await startServer(t);
  for (let i = 0; i < 20; i++) await server.addAll("user:ann", notes(1000, "n", i * 1000));
  const count = async () => (await server.get("data_privacy/export_ids/ann")).export.activity_count;
  const before = (await server.status()).change;
  const erasing = server.delete("data_privacy/user/ann/").then(() => "finished", () => "cut short");
  while ((await server.status()).change === before);
  await server.kill();
  t.diagnostic(`the erasure was ${await erasing}`);

  await server.start();
  while ((await count()) > 0);
  assert.deepEqual(await server.objects("user:ann"), []);
});
