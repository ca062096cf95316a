import assert from "node:assert/strict";
import test from "node:test";
import { assertKeys, at, FEEDS, note, noteAt, range, startServer, UNKNOWN_ID, userToken } from "../support/index.mjs";
import { ACTIVITY_KEYS, ALL_REACTIONS, clientOf, dangling, enriched, idsOf, inOrder, react, withoutDuration } from "./shapes.mjs";

const byKind = (lists) => Object.fromEntries(Object.entries(lists).map(([kind, list]) => [kind, idsOf(list)]));

for (const memory of ["64MB", "16KB"]) {
  test(`references show the current object, with ${memory} of memory`, async (t) => {
    const server = await startServer(t, { config: { feeds: FEEDS, memory } });
    const ann = clientOf(server, "ann");
    const user = await ann.setUser({ name: "Ann" });
    const brie = await ann.collections.add("food", "brie", { age: 1 });
    const post = await ann.feed("user").addActivity({ verb: "eat", object: brie, nested: { by: "SU:ann" } });
    const like = withoutDuration(await ann.reactions.add("like", post));
    await ann.feed("user").addActivity({ verb: "share", object: `SA:${post.id}`, why: `SR:${like.id}` });
    const read = async () => (await ann.feed("user").get()).results;

    const [share, eaten] = await read();
    assert.deepEqual(eaten, { ...withoutDuration(post), actor: user.full, object: withoutDuration(brie.full) });
    assert.deepEqual([share.object, share.why], [eaten, like]);
    assert.deepEqual((await ann.getActivities({ ids: [share.id] })).results, [share]);
    assert.deepEqual((await server.redis().json("FEED.GET", "user:ann", "ENRICH", "true")).results, [share, eaten]);
    assert.equal((await ann.feed("user").get({ enrich: false })).results[0].actor, "SU:ann");

    await user.update({ name: "Anne" });
    await server.post("collections/", { data: { food: [{ id: "brie", age: 2 }] } });
    await ann.reactions.update(like.id, { warmly: true });
    const [after] = await read();
    assert.deepEqual([after.actor, after.object.actor, after.why.user], range(3, () => user.full));
    assert.deepEqual([after.object.object.data.age, after.why.data], [2, { warmly: true }]);

    await ann.reactions.delete(like.id, true);
    await user.delete();
    const [last] = await read();
    assert.deepEqual([last.actor, last.why], [dangling("SU:ann", "user"), dangling(`SR:${like.id}`, "reaction")]);
  });
}

test("dangling references say so, and other text stays as it is", async (t) => {
  const server = await startServer(t);
  const odd = { quoted: 'SU:a"b\\', long: `SU:${"x".repeat(2000)}`, malformed: "SA:1", unknown: `SA:${UNKNOWN_ID}` };
  const plain = { a: "SU:", b: "SO:food", c: "SX:1", d: ["SU:ann"], e: 'see ":"SU:ann"', f: "" };
  const shown = await enriched(server, await server.add("user:ann", note("SO:food:a:b", { ...odd, ...plain })));

  assert.deepEqual(shown.object, { ...dangling("SO:food:a:b", "object"), collection: "food", id: "a:b" });
  for (const [name, text] of Object.entries(odd)) assert.deepEqual(shown[name], dangling(text, text[1] === "U" ? "user" : "activity"));
  for (const [name, value] of Object.entries(plain)) assert.deepEqual(shown[name], value);
});

test("each reaction option adds its own keys, in both spellings", async (t) => {
  const server = await startServer(t);
  const bare = await server.add("user:ann", note("bare"));
  const post = await server.add("user:ann", note("hello", { reaction_counts: "stale", mood: "glad" }));
  const likes = await inOrder(8, (i) => react(server, i === 0 ? "bob" : `u${i}`, "like", post));
  const comments = await inOrder(5, () => react(server, "cy", "comment", post));
  const reply = await react(server, "bob", "reply", comments[0]);
  const bob = clientOf(server, "bob").feed("user", "ann");
  const first = async (options) => (await bob.get(options)).results[0];

  const page = await bob.get({ reactions: { counts: true, recent: true, own: true, own_children: true } });
  const [shown, empty] = page.results;
  assert.deepEqual(empty, { ...withoutDuration(bare), reaction_counts: {}, latest_reactions: {}, latest_reactions_extra: {}, own_reactions: {} });
  assert.deepEqual(shown.reaction_counts, { like: 8, comment: 5 });
  assert.deepEqual(byKind(shown.latest_reactions), { like: idsOf(likes.slice(0, 5)), comment: idsOf(comments) });
  assert.deepEqual(byKind(shown.own_reactions), { like: [likes[7].id] });
  assert.deepEqual(byKind(shown.latest_reactions.comment[0].own_children), { reply: [reply.id] });

  const { like, comment } = (await first({ withRecentReactions: true })).latest_reactions_extra;
  const path = `/api/v1.0/reaction/activity_id/${post.id}/like/?id_lt=${likes[4].id}&limit=5&withOwnChildren=false`;
  assert.deepEqual([like, comment], [{ next: server.url + path }, { next: "" }]);
  assert.deepEqual(idsOf((await server.get(path)).results), idsOf(likes.slice(5)));

  const snake = { with_reaction_counts: "True", with_recent_reactions: 1, with_own_reactions: true, with_own_children: true };
  assert.deepEqual(await enriched(server, post, { ...snake, user_id: "bob" }), shown);
  const narrow = await first({ ...ALL_REACTIONS, recentReactionsLimit: 7, reactionKindsFilter: ["like", "poke"] });
  assert.deepEqual([narrow.reaction_counts, byKind(narrow.latest_reactions)], [{ like: 8 }, { like: idsOf(likes.slice(0, 7)) }]);
  const everyones = (await server.stream().feed("user", "ann").get({ withOwnReactions: true })).results[0];
  assert.deepEqual(byKind(everyones.own_reactions), byKind(shown.latest_reactions));

  const { text, body } = await server.request("GET", "enrich/feed/user/ann/", { query: { limit: 1, with_reaction_counts: true } });
  assert.doesNotMatch(text, /stale/);
  assertKeys((await server.get(body.next)).results[0], [...ACTIVITY_KEYS, "reaction_counts"]);
  assertKeys(await enriched(server, post, { fields: "none" }), ACTIVITY_KEYS);

  await server.delete(`reaction/${likes[7].id}/`);
  const newest = await react(server, "dee", "like", post);
  const after = await first(ALL_REACTIONS);
  assert.deepEqual([after.own_reactions, after.latest_reactions.like[0].id], [{}, newest.id]);
});

test("the store queries of a page do not depend on its size, and a warm page makes none", async (t) => {
  const server = await startServer(t);
  await Promise.all(range(40, async (i) => {
    await server.post("users/", { users: [{ id: `a${i}` }, { id: `b${i}` }] });
    await server.post("collections/food/", { id: i, data: { i } });
    const post = await server.add(`user:a${i}`, note(`SO:food:${i}`, { actor: `SU:a${i}` }));
    const comment = await react(server, `b${i}`, "comment", post);
    await react(server, `c${i}`, "like", comment);
    await server.add("user:shares", note(`SA:${post.id}`, { actor: `SU:b${i}`, why: `SR:${comment.id}` }));
  }));
  const queries = async (api, limit) => {
    const page = await api.get("enrich/feed/user/shares/", { ...ALL_REACTIONS, withOwnChildren: true, limit, explain: true });
    assert.equal(page.results.filter((share) => share.object.latest_reactions.comment[0].latest_children.like).length, limit);
    return page.explain.store_queries;
  };

  for (const api of [server.as(userToken("bob")), server]) {
    await server.restart();
    const few = await queries(api, 2);
    await server.restart();
    assert.equal(await queries(api, 35), few);
  }
  assert.equal(await queries(server, 35), 0);
});

test("embedding stops at its limits, and leaves the rest as references", async (t) => {
  const server = await startServer(t);
  await server.post("user/", { id: "large", data: { text: "x".repeat(50_000) } });
  const fields = (count, value) => Object.fromEntries(range(count, (i) => [`f${i}`, value]));

  const { id } = await server.add("user:ann", noteAt("loop", 1));
  await server.add("user:ann", note(`SA:${id}`, { foreign_id: "loop", time: at(1) }));
  const loop = await enriched(server, { id });
  assert.deepEqual([loop.object.object.id, loop.object.object.object], [id, `SA:${id}`]);

  const wide = await enriched(server, await server.add("user:ann", note("wide", fields(33, "SU:nobody"))));
  assert.deepEqual([wide.f31, wide.f32], [dangling("SU:nobody", "user"), "SU:nobody"]);

  const inner = await server.add("user:ann", note("inner", fields(32, "SU:large")));
  const outer = await server.add("user:ann", note("outer", fields(32, `SA:${inner.id}`)));
  const { text, body } = await server.request("GET", "enrich/activities/", { query: { ids: outer.id } });
  assert.ok(text.length < 17 * 1024 * 1024);
  assert.deepEqual([body.results[0].f0.f31.id, body.results[0].f31], ["large", `SA:${inner.id}`]);

  await server.addAll("user:bob", range(70, (i) => note(`n${i}`, fields(32, `SA:${UNKNOWN_ID}`))));
  const values = (await server.get("enrich/feed/user/bob/", { limit: 70 })).results.flatMap(Object.values);
  assert.equal(values.filter((value) => value?.error).length, 2000);
});
