// The scripts in scripts/.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { note, notes, objectsOf, range, refused } from "../support/index.mjs";
import { asUser, configWith, lookUp, patch, post, startupError, startWith, statusCounts } from "./support.mjs";

describe("post_cap", () => {
  test("holds for each author under concurrency, allows edits, and gives a place back on removal", async (t) => {
    const server = await startWith(t, { scripts: [["post_cap", { max: 3 }]] });
    assert.deepEqual(await statusCounts(range(20, (i) => post(server, "ann", `p${i}`))), { 200: 3, 429: 17 });
    await post(server, "bob", "his own");
    await server.add("tag:x", note("in another group"));

    const [newest] = (await server.read("user:ann")).results;
    await patch(server, newest, { text: "edited" });
    await server.remove("user:ann", newest.id);
    await post(server, "ann", "in its place");
    await server.restart();
    await refused(post(server, "ann", "over"), { status: 429, detail: /at most 3 posts by one author/ });
    await refused(server.add("timeline:ann", note("by the back door", { to: ["user:ann"] })), { status: 429 });
  });

  test("counts all authors together if asked to", async (t) => {
    const server = await startWith(t, { scripts: [["post_cap", { max: 2, scope: "all" }]] });
    await post(server, "ann", "a");
    await post(server, "bob", "b");
    await refused(post(server, "cy", "c"), { status: 429, detail: /at most 2 posts in all/ });
  });
});

describe("rate_limit", () => {
  test("limits each author, and neither removal nor edits count", async (t) => {
    const server = await startWith(t, { scripts: [["rate_limit", { max: 2, per: "1h" }]] });
    const first = await post(server, "ann", "a");
    await patch(server, first, { text: "edited" });
    await post(server, "ann", "b");
    await server.remove("user:ann", first.id);
    await refused(post(server, "ann", "c"), { status: 429, detail: /at most 2 in 1h/ });
    await post(server, "bob", "d");
  });

  test("can count one verb, and edits", async (t) => {
    const server = await startWith(t, { scripts: [["rate_limit", { max: 1, per: "1h", verb: "bid", edits: true }]] });
    const bid = await post(server, "ann", "a", { verb: "bid" });
    await post(server, "ann", "b");
    await refused(patch(server, bid, { amount: 2 }), { status: 429 });
  });

  test("a period that is no duration stops the start", async (t) => {
    const error = await startupError(t, { scripts: [["rate_limit", { per: "hourly" }]] });
    assert.match(error, /scripts\.rate_limit\.per must be a duration/);
  });
});

test("history_cap lowers what a follow brings, and never raises it", async (t) => {
  const server = await startWith(t, { scripts: [["history_cap", { max: 2 }]] });
  await server.addAll("user:ann", notes(5));
  await server.follow("timeline:bob", "user:ann", { activity_copy_limit: 1000 });
  await server.follow("timeline:cy", "user:ann", { activity_copy_limit: 1 });
  assert.deepEqual(await server.objects("timeline:bob"), ["n4", "n3"]);
  assert.deepEqual(await server.objects("timeline:cy"), ["n4"]);
});

describe("visibility", () => {
  test("each level has its audience in the author's feed, under a tag and by id", async (t) => {
    const server = await startWith(t, { scripts: ["visibility"], plugins: ["hashtags"] });
    await server.follow("timeline:fan", "user:ann");
    const posts = [];
    for (const visibility of [undefined, "public", "followers", "mentioned", "direct", "only_me"]) {
      posts.unshift(await post(server, "ann", visibility ?? "unset", { visibility, text: "#news for @pal" }));
    }
    const everyone = ["public", "unset"];
    const audiences = {
      ann: ["only_me", "direct", "mentioned", "followers", ...everyone],
      pal: ["direct", "mentioned", "followers", ...everyone],
      fan: ["followers", ...everyone],
      stranger: everyone,
    };
    for (const [user, expected] of Object.entries(audiences)) {
      const reader = asUser(server, user);
      assert.deepEqual(await reader.objects("user:ann"), expected, user);
      assert.deepEqual(await reader.objects("tag:news"), expected, user);
      assert.deepEqual(objectsOf({ results: await lookUp(reader, ...posts) }), expected, user);
    }
    assert.deepEqual(await server.objects("user:ann"), everyone);
    assert.deepEqual(await server.objects("timeline:fan"), audiences.fan);

    await server.unfollow("timeline:fan", "user:ann", { keep_history: true });
    assert.deepEqual(await server.objects("timeline:fan"), everyone);
  });

  test("`to` addresses the owner of a private feed, and not a tag's namesake", async (t) => {
    const server = await startWith(t, { scripts: ["visibility"] });
    await post(server, "ann", "p", { visibility: "direct", to: ["timeline:bob", "tag:cy"] });
    assert.deepEqual(await asUser(server, "bob").objects("timeline:bob"), ["p"]);
    assert.deepEqual(await asUser(server, "cy").objects("tag:cy"), []);
  });

  test("an unknown level is refused, and one stored earlier shows only to its author", async (t) => {
    const server = await startWith(t);
    const unknown = ["friends", "Public", false, ["public"]];
    for (const visibility of unknown) await post(server, "ann", "old", { visibility, text: "@bob" });
    await server.follow("timeline:bob", "user:ann");
    await server.restart({ config: configWith({ scripts: ["visibility"] }) });

    assert.deepEqual(await server.objects("timeline:bob"), []);
    assert.equal((await asUser(server, "ann").objects("user:ann")).length, unknown.length);
    for (const visibility of unknown) {
      await refused(post(server, "ann", "new", { visibility }), { detail: /visibility must be one of public, / });
    }
  });
});

describe("locked_accounts", () => {
  async function start(t) {
    const server = await startWith(t, { scripts: ["locked_accounts"], plugins: ["hashtags"] });
    await server.post("user/", { id: "ann", data: { locked: true } });
    return [server, await post(server, "ann", "p", { text: "#news" })];
  }

  test("only approved followers see the posts, by any path", async (t) => {
    const [server, added] = await start(t);
    const [ann, bob] = ["ann", "bob"].map((user) => asUser(server, user));
    const sightings = async (reader) =>
      [await reader.objects("user:ann"), await reader.objects("tag:news"), await lookUp(reader, added)].flat().length;

    await bob.follow("timeline:bob", "tag:news");
    assert.equal((await bob.follow("timeline:bob", "user:ann")).pending, true);
    assert.deepEqual([await sightings(bob), await sightings(server), await sightings(ann)], [0, 0, 3]);
    assert.deepEqual(await bob.objects("timeline:bob"), []);

    await ann.call("PUT", "feed/user/ann/followers/timeline:bob/");
    assert.equal(await sightings(bob), 3);
    await ann.delete("feed/user/ann/followers/timeline:bob/");
    assert.equal(await sightings(bob), 0);
  });

  test("the owner, and followers of other accounts, need no approval; unlocking opens the posts", async (t) => {
    const [server] = await start(t);
    await server.follow("timeline:ann", "user:ann");
    await server.follow("timeline:ann", "user:bob");
    assert.deepEqual(await server.following("timeline:ann"), ["user:bob", "user:ann"]);

    await asUser(server, "ann").call("PUT", "user/ann/", { body: { data: { locked: false } } });
    assert.deepEqual(await asUser(server, "cy").objects("user:ann"), ["p"]);
  });
});

describe("replies", () => {
  async function start(t, options = {}) {
    const server = await startWith(t, { scripts: [["replies", options]] });
    await server.follow("timeline:bob", "user:pal");
    await post(server, "ann", "plain");
    for (const user of ["ann", "bob", "pal", "stranger"]) {
      await post(server, "ann", `to ${user}`, { reply_to: user, to: ["tag:news"] });
    }
    return server;
  }
  const always = ["to bob", "to ann", "plain"];

  test("a timeline shows the replies to users whom it follows", async (t) => {
    const server = await start(t);
    await server.follow("timeline:bob", "user:ann");
    assert.deepEqual(await server.objects("timeline:bob"), ["to pal", ...always]);
    assert.equal((await server.objects("user:ann")).length, 5);

    await server.follow("timeline:bob", "tag:news");
    const [newest] = (await server.read("timeline:bob")).results;
    assert.deepEqual([newest.object, newest.origin], ["to stranger", "tag:news"]);
  });

  test("a follow's data overrides the option, unless it is nonsense", async (t) => {
    const server = await start(t, { show: "none" });
    await server.follow("timeline:bob", "user:ann", { data: { replies: 7 } });
    assert.deepEqual(await server.objects("timeline:bob"), always);
    await server.follow("timeline:bob", "user:ann", { data: { replies: "all" } });
    assert.deepEqual(await server.objects("timeline:bob"), ["to stranger", "to pal", ...always]);
  });
});

for (const script of ["rate_limit", "post_cap"])
  test(`${script} counts authors with very long names, each apart`, async (t) => {
    const server = await startWith(t, { scripts: [[script, { max: 1 }]] });
    const add = (last, object) => server.add("user:ann", note(object, { actor: "x".repeat(5000) + last }));

    await add("a", "first");
    await add("b", "second");

    await refused(add("a", "third"), { status: 429 });
  });
