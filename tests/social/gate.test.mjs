import assert from "node:assert/strict";
import test from "node:test";
import { forbidden, note, range, refused, startServer, userToken } from "../support/index.mjs";
import { ALL_REACTIONS, clientOf, dangling, enriched, idsOf, inOrder, MISSING, react, withoutDuration, withScript } from "./shapes.mjs";

const ONLY_ME = withScript(`return {
  visible = function(activity, reader) return not activity.only_me or activity.author == reader.id end,
}`);

const hidings = {
  "the visible hook": (server) => server.add("user:ann", note("secret", { only_me: true })),
  "a feed that the token may not read": (server) => server.add("timeline:ann", note("secret")),
  "a block": async (server) => {
    await server.post("user/ann/blocks/", { target: "bob" });
    return server.add("user:ann", note("secret"));
  },
};

for (const [cause, addHidden] of Object.entries(hidings)) {
  test(`an activity hidden by ${cause} takes its reactions with it`, async (t) => {
    const server = await startServer(t, ONLY_ME);
    const secret = await addHidden(server);
    const seen = await react(server, "cy", "like", await server.add("user:cy", note("open", { actor: "cy" })));
    const comment = await react(server, "cy", "comment", secret);
    const child = await react(server, "cy", "like", comment);
    const share = await server.add("user:cy", note(`SA:${secret.id}`, { actor: "cy", why: `SR:${comment.id}` }));
    const [ann, bob] = ["ann", "bob"].map((user) => server.as(userToken(user)));
    const { reactions } = clientOf(server, "bob");
    const list = async (conditions) => withoutDuration(await reactions.filter({ ...conditions, with_activity_data: true, limit: 1 }));

    const open = await enriched(ann, share, ALL_REACTIONS);
    assert.deepEqual([open.object.latest_reactions.comment[0].id, open.why.id], [comment.id, comment.id]);

    const missing = dangling(`SA:${secret.id}`, "activity");
    const shown = await enriched(bob, share, ALL_REACTIONS);
    assert.deepEqual([shown.object, shown.why], [missing, dangling(`SR:${comment.id}`, "reaction")]);
    assert.deepEqual(await list({ activity_id: secret.id }), { results: [], next: "", activity: missing });
    assert.deepEqual(await list({ reaction_id: comment.id }), await list({ reaction_id: "none" }));
    assert.deepEqual(await list({ user_id: "cy" }), { results: [withoutDuration(seen)], next: "" });
    assert.deepEqual((await bob.get("reaction/get_many/", { ids: idsOf([comment, child]) })).reactions, []);
    for (const { id } of [comment, child]) await refused(reactions.get(id), MISSING);
    await forbidden(reactions.add("like", secret));
    await forbidden(reactions.add("like", secret.id.toUpperCase()));
    await refused(reactions.addChild("like", comment), { field: "parent", detail: /names no reaction/ });
  });
}

test("a token may react to what reaches it through a follow", async (t) => {
  const server = await startServer(t);
  const post = await server.add("timeline:ann", note("for followers"));
  const { reactions } = clientOf(server, "bob");

  await forbidden(reactions.add("like", post));
  await server.follow("timeline:bob", "timeline:ann");
  assert.equal((await reactions.add("like", post)).activity_id, post.id);
});

test("a blocked user's reactions are left out, and older ones take their place", async (t) => {
  const server = await startServer(t);
  const post = await server.add("user:ann", note("hello"));
  const comments = await inOrder(6, () => react(server, "cy", "comment", post));
  const reply = await react(server, "cy", "reply", comments[0]);
  const [rude] = await inOrder(12, async () => {
    await react(server, "troll", "reply", comments[0]);
    return react(server, "troll", "comment", post);
  });
  await react(server, "cy", "reply", rude);
  const bob = server.as(userToken("bob"));
  const { reactions } = clientOf(server, "bob");
  const latest = async (api) => (await enriched(api, post, ALL_REACTIONS)).latest_reactions.comment;
  assert.equal((await latest(bob))[0].id, rude.id);

  await server.post("user/troll/blocks/", { target: "bob" });
  assert.deepEqual(idsOf(await latest(bob)), idsOf(comments.slice(0, 5)));
  assert.deepEqual(idsOf((await latest(bob))[0].latest_children.reply), [reply.id]);
  assert.equal((await latest(server))[0].id, rude.id);
  const page = await reactions.filter({ activity_id: post.id, limit: 6 });
  assert.deepEqual([idsOf(page.results), page.next], [idsOf(comments), ""]);
  assert.deepEqual((await reactions.filter({ user_id: "troll" })).results, []);
  assert.deepEqual((await reactions.filter({ reaction_id: rude.id })).results, []);
  await refused(reactions.get(rude.id), MISSING);
  await refused(server.get(`reaction/${rude.id}/`, { user_id: "bob" }), MISSING);
  await refused(reactions.addChild("reply", rude), { field: "parent" });
});

test("a list stops after many hidden reactions, and next goes on", async (t) => {
  const server = await startServer(t);
  const oldest = await react(server, "cy", "like");
  const post = { id: oldest.activity_id };
  await Promise.all(range(50, () => inOrder(22, () => react(server, "troll", "like", post))));
  await server.post("user/bob/blocks/", { target: "troll" });

  const page = await server.get(`reaction/activity_id/${post.id}/`, { user_id: "bob" });
  assert.deepEqual(page.results, []);
  assert.deepEqual(idsOf((await server.get(page.next)).results), [oldest.id]);
});
