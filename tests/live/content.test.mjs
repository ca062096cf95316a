// What a stream reports. The three framings share this, so one of them stands for all.
import assert from "node:assert/strict";
import test from "node:test";
import { at, FEEDS, note, noteAt, notes, range, startServer, userToken } from "../support/index.mjs";
import { heard, listen, messagesSoFar } from "./listeners.mjs";

const BOB = "timeline:bob";

async function bobFollowing(t, targets, options) {
  const server = await startServer(t, options);
  for (const target of targets) await server.follow(BOB, target);
  const stream = await listen(server, BOB, { token: userToken("bob") });
  return { server, stream, news: () => heard(server, stream, BOB) };
}

const withScript = (script) => ({ config: { feeds: FEEDS, scripts: ["./rule.lua"] }, files: { "rule.lua": script } });

test("an arrival is the activity as a page has it, with null for what is unset", async (t) => {
  const { server, stream } = await bobFollowing(t, ["user:ann"]);
  await server.add("user:ann", note("hello", { text: 'a "line"\nand another', group: 7 }));

  const { published_at, ...data } = (await stream.next()).data;
  const [shown] = (await server.read(BOB)).results;
  assert.equal(shown.origin, "user:ann");
  assert.deepEqual(data, {
    feed: BOB,
    new: [{ ...shown, foreign_id: null, target: null }],
    deleted: [],
    deleted_foreign_ids: [],
  });
  assert.ok(Date.parse(published_at) > Date.parse(at(0)));
});

test("a departure names the id, and the foreign id if there is one", async (t) => {
  const { server, stream } = await bobFollowing(t, ["user:ann"]);
  const added = await server.addAll("user:ann", [noteAt("named", 1), note("nameless")]);
  for (const { id } of added) await server.remove("user:ann", id);

  const [batch, ...removals] = await messagesSoFar(server, stream, BOB);
  assert.equal(batch.new.length, 2);
  assert.deepEqual(
    removals.map((data) => [data.new, data.deleted, data.deleted_foreign_ids]),
    [
      [[], [added[0].id], [["named", at(1)]]],
      [[], [added[1].id], []],
    ],
  );
});

test("an old post is reported, though it sorts by its own time", async (t) => {
  const { server, news } = await bobFollowing(t, []);
  await server.add("user:ann", note("before"));
  await server.follow(BOB, "user:ann", { activity_copy_limit: 0 });
  await server.add("user:ann", note("today"));
  await server.add("user:ann", noteAt("years ago", 0));

  assert.deepEqual(await server.objects(BOB), ["today", "years ago"]);
  assert.deepEqual(await news(), ["+today", "+years ago"]);
});

test("an activity enters once and leaves once, however many routes it has", async (t) => {
  const { server, stream, news } = await bobFollowing(t, ["user:ann", "user:cy", "user:di"]);
  const { id } = await server.add("user:cy", noteAt("shared", 1, { to: ["user:ann"] }));
  const origins = (await stream.next()).data.new.map(({ origin }) => origin);
  assert.deepEqual(origins, ["user:ann"]);

  await server.add("user:di", noteAt("shared", 1));
  await server.remove("user:cy", id);
  assert.deepEqual(await news(), []);
  await server.remove("user:di", id);
  assert.deepEqual(await news(), [`-${id}`]);
});

test("changes that share a commit are each judged as of their own moment", async (t) => {
  const { server, news } = await bobFollowing(t, ["user:ann", "user:cy"]);
  const redis = server.redis();
  const all = notes(40);
  const inBoth = (call) => Promise.all(all.flatMap((one) => ["user:ann", "user:cy"].map((feed) => call(feed, one))));

  const added = await inBoth((feed, one) => redis.json("FEED.ADD", feed, one));
  await inBoth((feed, one) => redis.json("FEED.REMOVE", feed, one.foreign_id, "FOREIGN_ID", "true"));
  await inBoth((feed, one) => redis.json("FEED.ADD", feed, one));

  const arrivals = all.map(({ object }) => `+${object}`);
  const departures = [...new Set(added.map(({ id }) => `-${id}`))];
  assert.deepEqual(await news(), [...arrivals, ...departures, ...arrivals]);
});

test("a follow counts from the change that made it, and an unfollow likewise", async (t) => {
  const { server, news } = await bobFollowing(t, []);
  const authors = range(30, (i) => `user:${i}`);
  await Promise.all(
    authors.map(async (author) => {
      await server.add(author, note("too early"));
      await server.follow(BOB, author);
      await server.add(author, note(author));
    }),
  );
  assert.deepEqual((await news()).sort(), authors.map((author) => `+${author}`).sort());

  await server.unfollow(BOB, "user:0");
  await server.add("user:0", note("too late"));
  assert.deepEqual(await news(), []);
});

test("history that was kept can leave, but nothing more arrives", async (t) => {
  const { server, news } = await bobFollowing(t, ["user:ann"]);
  const { id } = await server.add("user:ann", note("kept"));
  await server.unfollow(BOB, "user:ann", { keep_history: "1" });
  await server.add("user:ann", note("later"));
  await server.remove("user:ann", id);
  assert.deepEqual(await news(), ["+kept", `-${id}`]);
});

test("a tombstone is a departure, and keeps the activity out", async (t) => {
  const { server, news } = await bobFollowing(t, ["user:ann", "user:cy"]);
  const { id } = await server.add("user:ann", noteAt("dull", 1));
  assert.deepEqual(await news(), ["+dull"]);

  await server.remove(BOB, id);
  await server.remove("user:ann", id);
  await server.add("user:cy", noteAt("dull", 1));
  assert.deepEqual(await news(), [`-${id}`]);
});

test("add_to_many and edits are silent", async (t) => {
  const { server, news } = await bobFollowing(t, []);
  await server.addToMany([BOB], noteAt("quiet", 1));
  const [{ id }] = (await server.read(BOB)).results;
  await server.post("activity/", { changes: [{ id, set: { edited: true } }] });
  assert.deepEqual(await news(), []);

  await server.remove(BOB, id);
  assert.deepEqual(await news(), [`-${id}`]);
});

test("own and followers_see_last apply, with next to no memory", async (t) => {
  const feeds = { user: { ...FEEDS.user, followers_see_last: 2 }, timeline: { ...FEEDS.timeline, own: "user" } };
  const { server, news } = await bobFollowing(t, ["user:ann"], { config: { feeds, memory: "16KB" } });
  await server.add("user:bob", note("mine", { padding: "x".repeat(40_000) }));
  await server.addAll("user:ann", notes(2, "n", 10));
  await server.add("user:ann", noteAt("third newest", 0));
  assert.deepEqual(await news(), ["+mine", "+n0", "+n1"]);
});

test("a hidden activity is not reported, coming or going", async (t) => {
  const script = `return { visible = function(activity, reader)
    return activity.only == nil or activity.only == reader.id
  end }`;
  const server = await startServer(t, withScript(script));
  const streams = {
    bob: await listen(server, "user:ann", { token: userToken("bob") }),
    cy: await listen(server, "user:ann", { query: "?user_id=cy" }),
    nobody: await listen(server, "user:ann"),
  };
  const { id } = await server.add("user:ann", note("for cy", { only: "cy" }));
  await server.remove("user:ann", id);

  assert.deepEqual(await heard(server, streams.cy, "user:ann"), ["+for cy", `-${id}`]);
  for (const stream of [streams.bob, streams.nobody]) {
    assert.match((await stream.next()).data.new[0].object, /^sentinel/);
  }
});

test("the include hook sees each route with its follow's data", async (t) => {
  const script = `return { include = function(activity, _, follow)
    return not (follow and follow.data and follow.data.skip == activity.verb)
  end }`;
  const { server, stream } = await bobFollowing(t, ["user:cy"], withScript(script));
  await server.follow(BOB, "user:ann", { data: { skip: "boost" } });
  await server.add("user:ann", note("skipped", { verb: "boost" }));
  await server.add("user:ann", note("by cy", { verb: "boost", to: ["user:cy"] }));

  const [{ object, origin }] = (await stream.next()).data.new;
  assert.deepEqual([object, origin], ["by cy", "user:cy"]);
});

test("private fields are withheld", async (t) => {
  const script = `return { types = { post = { fields = {
    pin = { type = "string", private = true }, text = { type = "string" },
  } } } }`;
  const { server, stream } = await bobFollowing(t, ["user:ann"], withScript(script));
  await server.add("user:ann", note("n", { pin: "1234", text: "public" }));

  const [{ pin, text }] = (await stream.next()).data.new;
  assert.deepEqual([pin, text], [undefined, "public"]);
});

for (const [name, user, path, target] of [
  ["a block", "bob", "blocks", "ann"],
  ["a block by the author", "ann", "blocks", "bob"],
  ["a mute", "bob", "mutes", "ann"],
]) {
  test(`${name} takes effect on an open stream`, async (t) => {
    const { server, news } = await bobFollowing(t, ["user:ann"]);
    await server.add("user:ann", note("before"));
    assert.deepEqual(await news(), ["+before"]);

    await server.post(`user/${user}/${path}/`, { target });
    await server.add("user:ann", note("during"));
    assert.deepEqual(await news(), []);

    await server.delete(`user/${user}/${path}/${target}/`);
    await server.add("user:ann", note("after"));
    assert.deepEqual(await news(), ["+after"]);
  });
}

test("more subscribers than one round takes all hear every change, in order", async (t) => {
  const server = await startServer(t);
  const timelines = range(600, (i) => `timeline:${i}`);
  const redis = server.redis();
  const got = Object.fromEntries(timelines.map((timeline) => [timeline, []]));
  const posts = notes(20);
  await server.post(
    "follow_many/",
    timelines.map((source) => ({ source, target: "user:ann" })),
  );
  await redis.subscribe(...timelines);

  let awaited = timelines.length * posts.length;
  const done = new Promise((resolve) =>
    redis.on("message", (timeline, text) => {
      got[timeline].push(JSON.parse(text).new[0].object);
      if (--awaited === 0) resolve();
    }),
  );
  const writer = server.redis();
  await Promise.all(posts.map((post) => writer.json("FEED.ADD", "user:ann", post)));
  await done;
  const expected = posts.map(({ object }) => object);
  for (const timeline of timelines) assert.deepEqual(got[timeline], expected);
});
