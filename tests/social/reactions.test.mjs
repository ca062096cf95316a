import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import test from "node:test";
import { assertKeys, forbidden, note, range, refused, startServer } from "../support/index.mjs";
import {
  ACTIVITY_KEYS, clientOf, dangling, enriched, idsOf, inOrder, MISSING, react, REACTION_KEYS, TAKEN, WITH_INBOX,
  withoutDuration, withScript, ZONED_TIME,
} from "./shapes.mjs";

const countsOf = async (server, post) => (await enriched(server, post, { withReactionCounts: true })).reaction_counts;

for (const caller of ["server", "user"]) {
  test(`a ${caller} token adds, gets, updates, deletes and restores a reaction`, async (t) => {
    const server = await startServer(t);
    const { reactions } = caller === "server" ? server.stream() : clientOf(server, "bob");
    const options = caller === "server" ? { userId: "bob" } : {};
    const user = withoutDuration(await server.post("user/", { id: "bob", data: { name: "Bob" } }));
    const post = await server.add("user:ann", note("hello"));
    const listed = async () => (await reactions.filter({ activity_id: post.id })).results;

    const added = withoutDuration(await reactions.add("comment", post, { text: "hi" }, options));
    assert.match(added.created_at, ZONED_TIME);
    assert.deepEqual(added, {
      ...{ id: added.id, kind: "comment", activity_id: post.id, user_id: "bob", user, data: { text: "hi" } },
      ...{ parent: "", latest_children: {}, children_counts: {} },
      ...{ created_at: added.created_at, updated_at: added.created_at },
    });
    assert.deepEqual(withoutDuration(await reactions.get(added.id)), added);
    await refused(reactions.add("like", post, {}, { ...options, id: added.id }), TAKEN);

    const updated = withoutDuration(await reactions.update(added.id, { words: "hello" }));
    assert.deepEqual(updated, { ...added, data: { words: "hello" }, updated_at: updated.updated_at });
    assert.ok(updated.updated_at > added.updated_at);
    assert.deepEqual(await listed(), [updated]);

    const child = await reactions.addChild("like", added, undefined, options);
    assert.deepEqual([child.parent, child.activity_id], [added.id, post.id]);
    await refused(reactions.restore(added.id), MISSING);

    await reactions.delete(added.id, true);
    assertKeys(await reactions.get(added.id), [...REACTION_KEYS, "deleted_at", "duration"]);
    assert.deepEqual([await listed(), await countsOf(server, post)], [[], { comment: 0 }]);
    await refused(reactions.update(added.id, {}), MISSING);
    await refused(reactions.delete(added.id, true), MISSING);
    await refused(reactions.addChild("like", added, {}, options), { field: "parent" });
    const many = async (query) => idsOf((await server.get("reaction/get_many/", query)).reactions);
    assert.deepEqual(await many({ ids: `${added.id},none,${child.id}` }), [child.id]);
    assert.deepEqual(await many({ ids: added.id, include_deleted: true }), [added.id]);

    await reactions.restore(added.id);
    assertKeys((await listed())[0], REACTION_KEYS);
    assert.deepEqual([(await listed())[0].children_counts, await countsOf(server, post)], [{ like: 1 }, { comment: 1 }]);

    assertKeys(await reactions.delete(added.id), ["duration"]);
    for (const call of ["get", "update", "delete", "restore"]) await refused(reactions[call](added.id), MISSING);
    await refused(reactions.get(child.id), MISSING);
    assert.deepEqual((await reactions.add("like", post, {}, { ...options, id: added.id })).children_counts, {});
    assert.deepEqual((await reactions.get(added.id)).children_counts, {});
  });
}

test("a user token changes only its own reactions, and targets only feeds that it may add to", async (t) => {
  const server = await startServer(t, WITH_INBOX);
  const { reactions } = clientOf(server, "bob");
  const theirs = await react(server, "ann", "like");
  const own = await reactions.add("like", randomUUID(), {}, { targetFeeds: ["user:bob", "inbox:ann"] });

  assert.equal((await reactions.get(theirs.id)).user_id, "ann");
  await forbidden(reactions.add("like", randomUUID(), {}, { userId: "ann" }));
  await forbidden(reactions.add("like", randomUUID(), {}, { targetFeeds: ["user:ann"] }));
  await forbidden(reactions.update(own.id, {}, { targetFeeds: ["user:ann"] }));
  await forbidden(reactions.update(theirs.id, {}));
  await forbidden(reactions.delete(theirs.id));
  await server.delete(`reaction/${theirs.id}/`, { soft: true });
  await forbidden(reactions.restore(theirs.id));
});

test("bad reactions are refused by name", async (t) => {
  const server = await startServer(t);
  const large = { text: "x".repeat(10 * 1024) };
  const cases = [
    ["user_id", null], ["kind", ""], ["kind", "a b"], ["id", "a/b"], ["id", "get_many"], ["activity_id", null],
    ["activity_id", "post-1"], ["parent", "none"], ["data", "text"], ["data", large], ["target_feeds", "user:ann"],
    ["target_feeds_extra_data", [1]], ["target_feeds_extra_data", large],
  ];

  for (const [field, value] of cases) await refused(react(server, "bob", "like", undefined, { [field]: value }), { field });
  await refused(server.get("reaction/post_id/1/"), { field: "by" });
  assert.deepEqual((await server.get("reaction/user_id/bob/")).results, []);

  const post = { id: randomUUID() };
  const [first] = await Promise.all(range(100, (i) => react(server, `user${i}`, `kind${i}`, post)));
  await refused(react(server, "bob", "another", post), { field: "kind", detail: /at most 100/ });
  await server.delete(`reaction/${first.id}/`);
  await react(server, "bob", "another", post);
});

test("children nest three deep, show their newest ten, and go with their parent", async (t) => {
  const server = await startServer(t);
  const comment = await react(server, "ann", "comment");
  const get = (query) => server.get(`reaction/${comment.id}/`, query);
  const children = await inOrder(12, (i) => react(server, i < 2 ? "bob" : "cy", i % 2 ? "like" : "reply", comment));
  await get();
  const grandchild = await react(server, "dee", "like", children[0]);
  await refused(react(server, "dee", "like", grandchild), { field: "parent", detail: /3 deep/ });

  const shown = await get({ with_own_children: true, user_id: "bob" });
  const newest = (kind) => idsOf(children.slice(0, 10).filter((child) => child.kind === kind));
  assert.deepEqual(shown.children_counts, { like: 6, reply: 6 });
  assert.deepEqual([idsOf(shown.latest_children.like), idsOf(shown.latest_children.reply)], [newest("like"), newest("reply")]);
  assert.deepEqual(idsOf(shown.latest_children.like[0].latest_children.like), [grandchild.id]);
  assert.deepEqual([idsOf(shown.own_children.like), idsOf(shown.own_children.reply)], [[children[10].id], [children[11].id]]);
  assert.deepEqual(idsOf((await server.get(`reaction/activity_id/${comment.activity_id}/`)).results), [comment.id]);

  await server.delete(`reaction/${children[1].id}/`, { soft: true });
  assert.deepEqual((await get()).children_counts, { like: 6, reply: 5 });
  await server.delete(`reaction/${comment.id}/`);
  const ids = idsOf([...children, grandchild]).join();
  assert.deepEqual((await server.get("reaction/get_many/", { ids, include_deleted: true })).reactions, []);
});

test("lists filter, page both ways, and end with an empty next", async (t) => {
  const server = await startServer(t);
  const { reactions } = clientOf(server, "bob");
  const post = await server.add("user:ann", note("hello"));
  const all = await inOrder(30, (i) => react(server, i % 3 ? "cy" : "bob", i % 2 ? "like" : "comment", post));
  const child = await react(server, "bob", "like", all[0]);
  const ids = async (conditions) => idsOf((await reactions.filter(conditions)).results);
  const of = (wanted) => idsOf(all.filter(wanted));
  const activity_id = post.id;
  const walk = async (conditions) => {
    const pages = [await reactions.filter(conditions)];
    while (pages.at(-1).next !== "") pages.push(await server.get(pages.at(-1).next));
    assert.ok(pages.every((page) => page.results.length > 0));
    return pages.flatMap((page) => idsOf(page.results));
  };

  assertKeys(await reactions.filter({ activity_id }), ["results", "next", "duration"]);
  assert.equal((await server.get(`reaction/activity_id/${post.id}/`)).results.length, 10);
  assert.equal((await ids({ activity_id, limit: 100 })).length, 25);
  assert.deepEqual(await walk({ activity_id }), idsOf(all));
  assert.deepEqual(await walk({ activity_id, kind: "like", limit: 5 }), of((r) => r.kind === "like"));
  assert.deepEqual(await walk({ activity_id, filter_user_id: "bob", limit: 3 }), of((r) => r.user_id === "bob"));
  assert.deepEqual(await walk({ user_id: "bob", kind: "like", limit: 2 }), [child.id, ...of((r) => r.user_id === "bob" && r.kind === "like")]);
  assert.deepEqual(await walk({ reaction_id: all[0].id }), [child.id]);
  assert.deepEqual(await walk({ activity_id, id_gt: "made-up" }), idsOf(all).reverse());
  assert.deepEqual(await walk({ activity_id, id_gte: all[9].id, id_lt: all[2].id, limit: 2 }), idsOf(all.slice(3, 10)).reverse());
  assert.deepEqual(await ids({ activity_id, id_lte: all[28].id }), idsOf(all.slice(28)));
  assert.deepEqual(await ids({ activity_id, id_lt: child.id, limit: 1 }), [all[0].id]);

  await server.delete(`reaction/${all[27].id}/`);
  assert.deepEqual(await ids({ activity_id, id_lt: all[27].id }), idsOf(all.slice(28)));

  const page = await reactions.filter({ activity_id, with_activity_data: true, with_own_children: true });
  assertKeys(page.activity, [...ACTIVITY_KEYS, "reaction_counts", "own_reactions", "latest_reactions", "latest_reactions_extra"]);
  assert.deepEqual(idsOf(page.results[0].own_children.like), [child.id]);
  assert.equal((await server.get(page.next)).activity.id, post.id);
});

test("target feeds get one activity, which follows the reaction's updates and goes with it", async (t) => {
  const server = await startServer(t, WITH_INBOX);
  const { reactions } = clientOf(server, "bob");
  const post = await server.add("user:ann", note("hello"));
  await server.follow("timeline:cy", "user:bob");
  const feeds = ["user:bob", "timeline:cy", "inbox:ann", "inbox:dee"];
  const sizes = () => Promise.all(feeds.map(async (feed) => (await server.objects(feed)).length));
  const targetFeedsExtraData = { mood: "glad", actor: "SU:ann", to: ["user:ann"] };

  const added = await reactions.add("comment", post, {}, { targetFeeds: ["user:bob", "inbox:ann"], targetFeedsExtraData });
  assertKeys(added, [...REACTION_KEYS, "target_feeds", "target_feeds_extra_data", "duration"]);
  assertKeys(await reactions.get(added.id), [...REACTION_KEYS, "target_feeds", "duration"]);
  const [activity] = (await server.read("inbox:ann")).results;
  assert.deepEqual(activity, {
    ...{ id: activity.id, actor: "SU:bob", verb: "comment", object: `SA:${post.id}`, reaction: `SR:${added.id}` },
    ...{ foreign_id: `reaction:${added.id}`, time: added.created_at.slice(0, -1), target: "", origin: null, mood: "glad" },
  });
  assert.deepEqual((await server.read("timeline:cy")).results, [{ ...activity, origin: "user:bob" }]);

  await server.remove("inbox:ann", activity.id);
  await reactions.update(added.id, { text: "edited" });
  assert.deepEqual(await sizes(), [1, 1, 0, 0]);
  await reactions.update(added.id, undefined, { targetFeeds: ["inbox:dee"], targetFeedsExtraData: { mood: "sad" } });
  assert.deepEqual(await sizes(), [0, 0, 0, 1]);
  assert.deepEqual((await server.read("inbox:dee")).results, [{ ...activity, mood: "sad" }]);
  assert.deepEqual((await reactions.get(added.id)).data, { text: "edited" });

  await reactions.delete(added.id, true);
  assert.deepEqual(await sizes(), [0, 0, 0, 0]);
  await reactions.restore(added.id);
  assert.deepEqual((await server.read("inbox:dee")).results, [{ ...activity, mood: "sad" }]);
  assertKeys(await reactions.update(added.id, undefined, { targetFeeds: [] }), [...REACTION_KEYS, "duration"]);
  assert.deepEqual(await sizes(), [0, 0, 0, 0]);

  await reactions.update(added.id, {}, { targetFeeds: ["user:bob"] });
  await reactions.addChild("like", added, {}, { targetFeeds: ["inbox:ann"] });
  assert.deepEqual(await sizes(), [1, 1, 1, 0]);
  await reactions.delete(added.id);
  assert.deepEqual(await sizes(), [0, 0, 0, 0]);
  assert.deepEqual((await server.get("activities/", { ids: activity.id })).results, []);
});

const POLICY = `return {
  on_reaction = function(reaction, activity)
    if reaction.data.text == "spam" then return { reject = "No spam." } end
    if reaction.kind == "like" then
      return { limit = { key = "like:" .. reaction.user_id .. ":" .. reaction.activity_id, max = 1 } }
    end
    if reaction.kind == "poke" then return { limit = { key = "pokes", max = 1, per = "1h" } } end
    return activity and {
      set = { about = activity.object, edited = reaction.previous ~= nil },
      to = { "inbox:" .. activity.author },
      follow = { { source = "timeline:" .. reaction.user_id, target = "user:" .. activity.author } },
    }
  end,
  on_activity = function(activity)
    if activity.verb == "boo" then return { reject = "No booing." } end
  end,
}`;

test("on_reaction sets data, adds feeds and follows, and refuses whole", async (t) => {
  const server = await startServer(t, withScript(POLICY));
  const { reactions } = clientOf(server, "bob");
  const post = await server.add("user:ann", note("hello"));

  const comment = await reactions.add("comment", post, { text: "hi" });
  assertKeys(comment, [...REACTION_KEYS, "duration"]);
  assert.deepEqual(comment.data, { text: "hi", about: "hello", edited: false });
  assert.deepEqual(await server.objects("inbox:ann"), [`SA:${post.id}`]);
  assert.deepEqual(await server.following("timeline:bob"), ["user:ann"]);
  assert.deepEqual((await react(server, "cy", "comment")).data, {});

  await refused(reactions.add("comment", post, { text: "spam" }), { detail: /No spam/ });
  await refused(reactions.update(comment.id, { text: "spam" }), { detail: /No spam/ });
  await refused(reactions.add("boo", post), { detail: /No booing/ });
  assert.equal((await reactions.update(comment.id, { text: "ho" })).data.edited, true);
  assert.deepEqual(await countsOf(server, post), { comment: 1 });
  await reactions.delete(comment.id);
  assert.deepEqual(await server.objects("inbox:ann"), []);
});

test("a cap counts the reactions that exist, and a rate those that were made", async (t) => {
  const server = await startServer(t, withScript(POLICY));
  const { reactions } = clientOf(server, "bob");
  const post = await server.add("user:ann", note("hello"));

  const outcomes = await Promise.allSettled(range(10, () => reactions.add("like", post)));
  const [{ value: like }, ...others] = outcomes.filter((outcome) => outcome.status === "fulfilled");
  assert.deepEqual(others, []);
  await reactions.update(like.id, { warmly: true });
  await reactions.delete(like.id, true);
  const again = await reactions.add("like", post);
  await refused(reactions.restore(like.id), { status: 429, detail: /at most 1 reactions/ });
  await reactions.delete(again.id);
  await reactions.restore(like.id);
  assert.deepEqual(await countsOf(server, post), { like: 1 });

  await reactions.delete((await reactions.add("poke", post)).id);
  await refused(reactions.add("poke", post), { status: 429 });
});

test("counts stay right under concurrent adds, edits and deletes", async (t) => {
  const server = await startServer(t);
  const post = await server.add("user:ann", note("hello"));
  const doomed = await Promise.all(range(60, (i) => react(server, `u${i}`, "like", post)));
  const comment = await react(server, "ann", "comment", post);
  const remove = (reaction, soft) => server.request("DELETE", `reaction/${reaction.id}/`, { query: { soft } });

  await Promise.all(doomed.flatMap((reaction, i) => [
    remove(reaction, true),
    server.request("PUT", `reaction/${reaction.id}/restore/`),
    remove(reaction, false),
    remove(reaction, false),
    react(server, `v${i}`, "like", i % 3 ? post : comment),
    i % 6 || server.call("PUT", `reaction/${comment.id}/`, { body: { data: { i } } }),
    enriched(server, post, { withReactionCounts: true, withRecentReactions: true }),
  ]));
  const shown = () => enriched(server, post, { withReactionCounts: true, withRecentReactions: true });
  const warm = await shown();
  assert.deepEqual(warm.reaction_counts, { like: 40, comment: 1 });
  assert.deepEqual(warm.latest_reactions.comment[0].children_counts, { like: 20 });
  await server.restart();
  assert.deepEqual((await shown()).latest_reactions, warm.latest_reactions);
});

test("reactions work over TCP, in order", async (t) => {
  const server = await startServer(t);
  const redis = server.redis();
  const activity_id = randomUUID();

  const [added, , listed, , after] = await Promise.all([
    redis.json("REACTION.ADD", { id: "r1", kind: "like", user_id: "bob", activity_id }),
    redis.json("REACTION.UPDATE", "r1", { data: { a: 1 } }),
    redis.json("REACTION.LIST", "activity_id", activity_id, "KIND", "like"),
    redis.json("REACTION.GET", "r1"),
    redis.json("REACTION.LIST_KIND", "user_id", "bob", "comment"),
  ]);
  assert.deepEqual(added.user, dangling("SU:bob", "user"));
  assert.deepEqual([listed.results.map((reaction) => reaction.data), after.results], [[{ a: 1 }], []]);
  await redis.json("REACTION.DELETE", "r1");
  await refused(redis.json("REACTION.GET", "r1"), MISSING);
});

test("one user cannot take all of an activity's kinds", async (t) => {
  const server = await startServer(t);
  const post = await server.add("user:ann", note("hello"));
  const { reactions } = clientOf(server, "eve");
  const tooMany = { field: "kind", detail: /at most 10 kinds/ };
  const [last] = await inOrder(10, (i) => reactions.add(`junk${i}`, post));
  await refused(reactions.add("junk10", post), tooMany);
  await reactions.add("junk0", post);

  await react(server, "bob", "like", post);
  await refused(reactions.add("like", post), tooMany);
  await reactions.delete(last.id, true);
  await reactions.add("like", post);
  await refused(reactions.restore(last.id), tooMany);
});
