import assert from "node:assert/strict";
import test from "node:test";
import { forbidden, note, objectsOf, startServer } from "../support/index.mjs";
import { idsOf, react, withScript } from "./shapes.mjs";

const ONLY_ME = withScript("return { visible = function(a, reader) return not a.only_me or a.author == reader.id end }");

test("the official client, which scopes its secret to each feed, gets a named user's own reactions", async (t) => {
  const server = await startServer(t, ONLY_ME);
  const post = await server.add("user:ann", note("public", { actor: "SU:ann" }));
  await server.add("user:ann", note("private", { actor: "SU:ann", only_me: true }));
  const like = await react(server, "ann", "like", post);
  const reply = await react(server, "ann", "reply", like);
  await Promise.all([react(server, "bob", "like", post), react(server, "bob", "reply", like)]);
  const feed = server.stream().feed("user", "ann");

  for (const options of [
    { enrich: true, withOwnReactions: true, withOwnChildren: true, user_id: "ann" },
    { reactions: { own: true, own_children: true, user_id: "ann" } },
  ]) {
    const page = await feed.get(options);
    assert.deepEqual(objectsOf(page), ["public"]);
    assert.deepEqual(idsOf(page.results[0].own_reactions.like), [like.id]);
    assert.deepEqual(idsOf(page.results[0].own_reactions.like[0].own_children.reply), [reply.id]);
  }
  await forbidden(feed.get({ user_id: "ann" }));
});

test("a scoped token may name the owner, who is the reader anyway", async (t) => {
  const server = await startServer(t, ONLY_ME);
  await server.add("timeline:ann", note("private", { actor: "SU:ann", only_me: true }));
  const feed = server.stream().feed("timeline", "ann");
  assert.deepEqual(objectsOf(await feed.get({ user_id: "ann" })), ["private"]);
  await forbidden(feed.get({ user_id: "bob" }));
});
