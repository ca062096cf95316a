// Every method of the official client, called with a secret and with a user token. The last test fails if one is missed.
import assert from "node:assert/strict";
import test, { mock } from "node:test";
import { Mailbox } from "../live/listeners.mjs";
import { idsOf, MISSING } from "../social/shapes.mjs";
import { forbidden, noteAt, objectsOf, refused, startServer } from "../support/index.mjs";

/** Hosted services that freshet does not offer, and what never leaves the client. */
const LEFT_OUT = new Set([
  ...["og", "personalizedFeed", "getPersonalizationToken", "getAnalyticsToken", "createRedirectUrl", "upload"],
  ...["flag", "flagUser", "constructor", "on", "off", "request"],
]);

const spies = [];

/** Spies on the methods of the client's classes, and on those that it gives each instance. */
function watched(client) {
  const { collections, reactions } = client;
  const [feed, user, entry] = [client.feed("user", "ann"), client.user("ann"), collections.entry("food", "1", {})];

  for (const [kind, instance] of Object.entries({ client, feed, user, collections, entry, reactions })) {
    for (const holder of [instance, Object.getPrototypeOf(instance)]) {
      for (const name of Object.getOwnPropertyNames(holder)) {
        if (typeof holder[name] !== "function" || holder[name].mock || LEFT_OUT.has(name)) continue;
        spies.push({ name: `${kind}.${name}`, calls: mock.method(holder, name).mock });
      }
    }
  }
  return client;
}

const post = (object, seconds, fields) => noteAt(object, seconds, { actor: "SU:ann", ...fields });
const identity = ({ foreign_id, time }) => ({ foreign_id, time });
const objectsIn = async (feed) => objectsOf(await feed.get());

async function connect(t, asAnn) {
  const server = await startServer(t);
  const backend = watched(server.stream());
  return { server, backend, client: asAnn ? watched(server.stream(backend.createUserToken("ann"))) : backend };
}

for (const [caller, asAnn] of Object.entries({ "a secret": false, "a user token": true })) {
  test(`feeds, with ${caller}`, async (t) => {
    const { client } = await connect(t, asAnn);
    const feed = client.feed("user", "ann");
    const a = await feed.addActivity(post("a", 1));
    const [b, c] = (await feed.addActivities([post("b", 2), post("c", 3)])).activities;

    assert.deepEqual(await objectsIn(feed), ["c", "b", "a"]);
    assert.deepEqual(objectsOf(await feed.getActivityDetail(b.id)), ["b"]);
    assert.deepEqual(objectsOf(await client.getActivities({ ids: [a.id] })), ["a"]);
    assert.deepEqual(objectsOf(await client.getActivities({ foreignIDTimes: [identity(c)] })), ["c"]);

    assert.equal((await client.activityPartialUpdate({ id: a.id, set: { mood: "glad" } })).mood, "glad");
    const { activities } = await client.activitiesPartialUpdate([{ ...identity(a), set: { n: 1 }, unset: ["mood"] }]);
    assert.deepEqual([activities[0].n, activities[0].mood], [1, undefined]);

    const retargeting = feed.updateActivityToTargets(a.foreign_id, a.time, ["timeline:ann"]);
    await (asAnn ? forbidden(retargeting) : retargeting);
    assert.deepEqual(await objectsIn(client.feed("timeline", "ann")), asAnn ? [] : ["a"]);

    await feed.removeActivity(b.id);
    await feed.removeActivity({ foreign_id: "c" });
    assert.deepEqual(await objectsIn(feed), ["a"]);
  });

  test(`follows, with ${caller}`, async (t) => {
    const { client, server } = await connect(t, asAnn);
    const [timeline, feed] = [client.feed("timeline", "ann"), client.feed("user", "ann")];
    await server.addAll("user:ann", [post("a", 1), post("b", 2)]);

    await timeline.follow("user", "ann", { limit: 1 });
    assert.equal((await timeline.following()).results[0].target_id, "user:ann");
    assert.equal((await feed.followers()).results[0].feed_id, "timeline:ann");
    assert.equal((await feed.followStats()).results.followers.count, 1);

    await timeline.unfollow("user", "ann", { keepHistory: true });
    assert.deepEqual([(await timeline.following()).results, await objectsIn(timeline)], [[], ["b"]]);
  });

  test(`users, with ${caller}`, async (t) => {
    const { client, server } = await connect(t, asAnn);
    const ann = () => client.user("ann");
    await server.follow("timeline:bob", "user:ann");

    await ann().create({ name: "Ann" });
    assert.equal((await ann().getOrCreate({ name: "Other" })).data.name, "Ann");
    await ann().update({ name: "Annie" });
    assert.equal((await ann().get()).data.name, "Annie");
    assert.equal((await ann().profile()).full.followers_count, 1);
    assert.deepEqual(idsOf((await client.getUsers(["ann", "nobody"])).users), ["ann"]);

    await client.feed("user", "ann").addActivity(post("a", 1, { actor: ann() }));
    assert.equal((await client.feed("user", "ann").get({ enrich: true })).results[0].actor.data.name, "Annie");
    await ann().delete();
    await refused(ann().get(), MISSING);
  });

  test(`collections, with ${caller}`, async (t) => {
    const { client } = await connect(t, asAnn);
    const { collections } = client;

    await collections.add("food", "brie", { ripe: false });
    await collections.update("food", "brie", { ripe: true });
    assert.deepEqual((await collections.get("food", "brie")).data, { ripe: true });
    await collections.delete("food", "brie");
    await refused(collections.get("food", "brie"), MISSING);

    const entry = collections.entry("food", "feta", { salt: 1 });
    await entry.add();
    await client.feed("user", "ann").addActivity(post("a", 1, { object: entry }));
    await Object.assign(entry, { data: { salt: 2 } }).update();
    assert.deepEqual((await entry.get()).data, { salt: 2 });
    assert.deepEqual((await client.feed("user", "ann").get({ enrich: true })).results[0].object.data, { salt: 2 });
    await entry.delete();
    await refused(entry.get(), MISSING);
  });

  test(`reactions, with ${caller}`, async (t) => {
    const { client, server } = await connect(t, asAnn);
    const { reactions } = client;
    const activity = await server.add("user:bob", noteAt("a", 1));
    const by = asAnn ? {} : { userId: "ann" };
    const listed = async () => idsOf((await reactions.filter({ activity_id: activity.id })).results);

    const comment = await reactions.add("comment", activity, { text: "a" }, { ...by, targetFeeds: ["notification:bob"] });
    const like = await reactions.addChild("like", comment, {}, by);
    await reactions.update(comment.id, { text: "b" });
    const { data, latest_children } = await reactions.get(comment.id);
    assert.deepEqual([data, idsOf(latest_children.like)], [{ text: "b" }, [like.id]]);
    assert.equal((await server.read("notification:bob")).unseen, 1);

    await reactions.delete(comment.id, true);
    assert.deepEqual(await listed(), []);
    await reactions.restore(comment.id);
    assert.deepEqual(await listed(), [comment.id]);
  });

  test(`realtime, with ${caller}`, async (t) => {
    const { client, server } = await connect(t, asAnn);
    const [timeline, bell] = [client.feed("timeline", "ann"), client.feed("notification", "ann")];
    const mailbox = new Mailbox();

    try {
      await timeline.subscribe(mailbox.put);
      await server.add("timeline:ann", post("heard", 1));
      assert.equal((await mailbox.next()).new[0].object, "heard");

      timeline.unsubscribe();
      await bell.subscribe(mailbox.put);
      await server.add("timeline:ann", post("unheard", 2));
      await server.add("notification:ann", post("rung", 3));
      assert.equal((await mailbox.next()).new[0].object, "rung");
    } finally {
      await client.getFayeClient().disconnect();
    }
  });
}

test("setUser creates the token's user once", async (t) => {
  const { client } = await connect(t, true);
  await client.setUser({ name: "Ann" });
  assert.equal((await client.setUser({ name: "Other" })).data.name, "Ann");
});

test("feed tokens allow what their names say", async (t) => {
  const { server, backend } = await connect(t, false);
  const feedWith = (token) => server.stream(null).feed("user", "ann", token);
  const [reading, writing] = [backend.getReadOnlyToken("user", "ann"), backend.getReadWriteToken("user", "ann")];

  await feedWith(writing).addActivity(post("a", 1));
  await forbidden(feedWith(reading).addActivity(post("b", 2)));
  assert.deepEqual(await objectsIn(feedWith(reading)), ["a"]);
});

// The client itself refuses these without a secret.
test("batch calls for feeds and collections", async (t) => {
  const { client } = await connect(t, false);
  const { collections } = client;
  const timeline = client.feed("timeline", "bob");
  const follows = [{ source: "timeline:bob", target: "user:ann" }];

  await client.addToMany(post("a", 1), ["timeline:bob", "timeline:cy"]);
  await client.feed("user", "ann").addActivity(post("b", 2));
  await client.followMany(follows);
  await client.updateActivity(post("a", 1, { object: "A" }));
  await client.updateActivities([post("b", 2, { object: "B" })]);
  assert.deepEqual(await objectsIn(timeline), ["B", "A"]);
  await client.unfollowMany(follows);
  assert.deepEqual(await objectsIn(timeline), ["A"]);

  await collections.upsert("food", [{ id: "brie" }, { id: "feta" }]);
  await collections.upsertMany({ food: [{ id: "edam" }] });
  await collections.deleteMany("food", ["feta"]);
  assert.deepEqual(idsOf((await collections.select("food", ["brie", "feta", "edam"])).response.data), ["brie", "edam"]);
});

test("batch calls for users, and privacy calls", async (t) => {
  const { server, backend, client } = await connect(t, true);
  const activity = await server.add("user:ann", post("a", 1));
  const like = await client.reactions.add("like", activity);

  await forbidden(client.addUsers([{ id: "ann" }]));
  assert.deepEqual(idsOf((await backend.addUsers([{ id: "ann" }])).created_users), ["ann"]);
  await forbidden(client.deleteUsers(["ann"]));
  assert.deepEqual((await backend.deleteUsers(["ann"])).deleted_user_ids, ["ann"]);

  await forbidden(client.exportUserActivitiesAndReactionIDs("ann"));
  const exported = (await backend.exportUserActivitiesAndReactionIDs("ann")).export;
  assert.deepEqual([exported.activity_ids, exported.reaction_ids], [[activity.id], [like.id]]);
  await backend.deleteReactions([like.id]);
  await refused(backend.reactions.get(like.id), MISSING);
  await backend.deleteActivities([{ id: activity.id }]);
  assert.deepEqual((await backend.getActivities({ ids: [activity.id] })).results, []);
});

test("the tests above call every method", () => {
  const called = new Set(spies.filter(({ calls }) => calls.callCount() > 0).map(({ name }) => name));
  assert.ok(called.has("client.deleteActivities") && called.has("feed.follow"));
  assert.deepEqual(new Set(spies.map(({ name }) => name).filter((name) => !called.has(name))), new Set());
});
