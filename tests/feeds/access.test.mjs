import assert from "node:assert/strict";
import { test } from "node:test";
import {
  at,
  forbidden,
  note,
  noteAt,
  objectsOf,
  refused,
  SECRET,
  serverToken,
  signToken,
  startServer,
  UNKNOWN_ID,
  userToken,
} from "../support/index.mjs";

const clientOf = (server, user) => server.stream(server.stream().createUserToken(user));
const noteBy = (user, object, fields) => note(object, { actor: `SU:${user}`, ...fields });

test("a user token reads its own feeds and every user feed, and no others", async (t) => {
  const server = await startServer(t);
  const ann = clientOf(server, "ann");
  for (const feed of ["timeline:ann", "user:bob", "timeline:bob"]) await server.add(feed, note(feed));

  assert.deepEqual(objectsOf(await ann.feed("timeline").get()), ["timeline:ann"]);
  assert.deepEqual(objectsOf(await ann.feed("user", "bob").get()), ["user:bob"]);
  await forbidden(ann.feed("timeline", "bob").get());
  await forbidden(ann.feed("timeline", "bob").get({ user_id: "bob" }));
  await forbidden(ann.feed("timeline", "anna").get());
});

test("a user token adds as itself, to its own feeds and to anyone's notifications", async (t) => {
  const server = await startServer(t);
  const ann = clientOf(server, "ann");

  const added = await ann
    .feed("user")
    .addActivity({ verb: "post", object: "a", to: ["timeline:ann", "notification:bob"] });
  await forbidden(ann.feed("user", "bob").addActivity(noteBy("ann", "b")));
  await forbidden(ann.feed("user").addActivity(noteBy("ann", "b", { to: ["user:bob"] })));
  await forbidden(ann.feed("user").addActivity(noteBy("bob", "b")));
  await forbidden(ann.feed("user").addActivity(note("b", { actor: "ann" })));
  await forbidden(ann.feed("user").addActivities([noteBy("ann", "b"), noteBy("bob", "c")]));

  assert.equal(added.actor, "SU:ann");
  assert.deepEqual(await server.objects("user:ann"), ["a"]);
  assert.deepEqual(await server.objects("user:bob"), []);
});

test("a user token cannot overwrite another author's activity by reusing its identity", async (t) => {
  const server = await startServer(t);
  const identity = { foreign_id: "post:1", time: at(1) };
  await clientOf(server, "ann")
    .feed("user")
    .addActivity(noteBy("ann", "first", identity));
  await clientOf(server, "ann")
    .feed("user")
    .addActivity(noteBy("ann", "second", identity));

  await forbidden(
    clientOf(server, "eve")
      .feed("user")
      .addActivity(noteBy("eve", "forged", identity)),
  );

  assert.deepEqual(await server.objects("user:ann"), ["second"]);
  assert.deepEqual(await server.objects("user:eve"), []);
});

test("a user token removes from its own feeds only", async (t) => {
  const server = await startServer(t);
  const { id } = await server.add("user:ann", noteBy("ann", "a"));

  await forbidden(clientOf(server, "bob").feed("user", "ann").removeActivity(id));
  await clientOf(server, "bob").feed("user").removeActivity(id);
  assert.deepEqual(await server.objects("user:ann"), ["a"]);

  await clientOf(server, "ann").feed("user").removeActivity(id);
  assert.deepEqual(await server.objects("user:ann"), []);
});

test("a user token manages and lists its own follows, of feeds that it may read", async (t) => {
  const server = await startServer(t);
  const ann = clientOf(server, "ann");
  await server.follow("timeline:bob", "user:cy");

  await ann.feed("timeline").follow("user", "bob");
  assert.equal((await ann.feed("timeline").following()).results.length, 1);
  assert.equal((await ann.feed("timeline").followStats()).results.following.count, 1);
  await ann.feed("timeline").unfollow("user", "bob");

  await forbidden(ann.feed("timeline").follow("timeline", "bob"));
  await forbidden(ann.feed("timeline", "bob").follow("user", "ann"));
  await forbidden(ann.feed("timeline", "bob").unfollow("user", "cy"));
  await forbidden(ann.feed("user", "cy").followers());
  await forbidden(ann.feed("user", "cy").following());
  await forbidden(ann.feed("user", "cy").followStats());
  assert.deepEqual(await server.following("timeline:ann"), []);
  assert.deepEqual(await server.following("timeline:bob"), ["user:cy"]);
});

test("a user token cannot edit others' activities, or reach others' feeds through the batch calls", async (t) => {
  const server = await startServer(t);
  const eve = server.as(userToken("eve"));
  const identity = { foreign_id: "a", time: at(1) };
  const { duration, ...added } = await server.add("user:ann", noteBy("ann", "a", identity));
  await server.follow("timeline:bob", "user:ann");

  await forbidden(eve.post("activities/", { activities: [noteBy("eve", "forged", identity)] }));
  await forbidden(eve.post("activity/", { id: added.id, set: { forged: true } }));
  await forbidden(eve.retarget("user:ann", { ...identity, new_targets: ["user:eve"] }));
  await forbidden(eve.addToMany(["user:ann"], noteBy("eve", "b")));
  await forbidden(eve.post("follow_many/", [{ source: "timeline:bob", target: "user:eve" }]));
  await forbidden(eve.post("unfollow_many/", [{ source: "timeline:bob", target: "user:ann" }]));
  await forbidden(eve.status());

  assert.deepEqual((await server.read("user:ann")).results, [added]);
  assert.deepEqual(await server.following("timeline:bob"), ["user:ann"]);
});

test("a user token fetches its own activities by id", async (t) => {
  const server = await startServer(t);
  const { id } = await server.add("user:ann", noteBy("ann", "a"));

  assert.deepEqual(objectsOf(await clientOf(server, "ann").getActivities({ ids: [id] })), ["a"]);
});

test("each group's `read` and `write` say what user tokens may do", async (t) => {
  const audiences = ["server", "owner", "any"];
  const feeds = { unset: {}, ...Object.fromEntries(audiences.map((who) => [who, { read: who, write: who }])) };
  const server = await startServer(t, { config: { feeds } });
  const ann = server.as(userToken("ann"));
  const allowed = (call) =>
    call.then(
      () => true,
      () => forbidden(call).then(() => false),
    );

  for (const [feed, expected] of Object.entries({
    "unset:ann": [false, false, false],
    "server:ann": [false, false, false],
    "owner:ann": [true, true, true],
    "owner:bob": [false, false, false],
    "any:ann": [true, true, true],
    "any:bob": [true, true, false],
  })) {
    const calls = [ann.read(feed), ann.add(feed, noteBy("ann", "a")), ann.remove(feed, UNKNOWN_ID)];
    assert.deepEqual(await Promise.all(calls.map(allowed)), expected, `read, add and remove on ${feed}`);
  }
});

test("a read-only token reads its one feed and changes nothing", async (t) => {
  const server = await startServer(t);
  const client = server.stream();
  const token = client.getReadOnlyToken("timeline", "ann");
  const feed = client.feed("timeline", "ann", token);
  const { id } = await server.add("timeline:ann", note("a"));

  await forbidden(feed.addActivity(note("b")));
  await forbidden(feed.removeActivity(id));
  await forbidden(feed.follow("user", "bob"));
  await forbidden(client.feed("timeline", "bob", token).get());
  await forbidden(client.feed("user", "ann", token).get());

  assert.deepEqual(objectsOf(await feed.get()), ["a"]);
  assert.deepEqual((await feed.following()).results, []);
});

test("a token scoped to a feed may name any target, but makes no call that spans feeds", async (t) => {
  const server = await startServer(t);
  const scoped = server.as(server.stream().getReadWriteToken("user", "ann"));

  const { id } = await scoped.add("user:ann", note("a", { to: ["timeline:bob"] }));
  await scoped.follow("user:ann", "timeline:cy");

  await forbidden(scoped.add("user:bob", note("b")));
  await forbidden(scoped.addToMany(["user:bob"], note("b")));
  await forbidden(scoped.post("follow_many/", [{ source: "timeline:bob", target: "user:ann" }]));
  await forbidden(scoped.post("activity/", { id, set: { a: 1 } }));
  await forbidden(scoped.get("activities/", { ids: id }));
  await forbidden(scoped.status());
  assert.deepEqual(await server.objects("timeline:bob"), ["a"]);
});

test("a scope that could name two feeds means the one with the longer group", async (t) => {
  const server = await startServer(t, { config: { feeds: { user: {}, user_x: {} } } });
  const scoped = server.as(serverToken({ feed_id: "user_x1" }));

  assert.deepEqual(await scoped.objects("user_x:1"), []);
  await forbidden(scoped.read("user:_x1"));
});

test("a token is held to its resources and actions, which may be lists", async (t) => {
  const server = await startServer(t);
  const { id } = await server.add("user:ann", noteAt("a", 1));
  const calls = [
    ["feed", "read", (api) => api.read("user:ann")],
    ["feed", "write", (api) => api.add("user:ann", note("b"))],
    ["feed", "write", (api) => api.addToMany(["user:bob"], note("b"))],
    ["feed", "delete", (api) => api.remove("user:ann", UNKNOWN_ID)],
    ["follower", "read", (api) => api.followers("user:ann")],
    ["follower", "read", (api) => api.get("stats/follow/", { followers: "user:ann", following: "user:ann" })],
    ["follower", "write", (api) => api.follow("timeline:bob", "user:ann")],
    ["follower", "write", (api) => api.post("unfollow_many/", [{ source: "timeline:bob", target: "user:cy" }])],
    ["follower", "delete", (api) => api.unfollow("timeline:bob", "user:ann")],
    ["feed_targets", "write", (api) => api.retarget("user:ann", { foreign_id: "a", time: at(1), new_targets: [] })],
    ["activities", "read", (api) => api.get("activities/", { ids: id })],
    ["activities", "write", (api) => api.post("activity/", { id, set: { a: 1 } })],
  ];
  const allBut = (column, value) => [...new Set(calls.map((row) => row[column]))].filter((one) => one !== value).join();

  for (const [resource, action, call] of calls) {
    await call(server.as(serverToken({ resource, action })));
    await call(server.as(serverToken({ resource: `users,${resource}`, action: "read,write,delete" })));
    await forbidden(call(server.as(serverToken({ resource: allBut(0, resource) }))));
    await forbidden(call(server.as(serverToken({ action: allBut(1, action) }))));
  }
});

test("a feed_id may be a list, and a server token's user_id of * names nobody", async (t) => {
  const server = await startServer(t);
  const listed = server.as(serverToken({ feed_id: "userann,timelinebob" }));

  assert.deepEqual(await listed.objects("timeline:bob"), []);
  await forbidden(listed.read("timeline:ann"));
  assert.equal((await server.as(serverToken({ user_id: "*" })).add("user:ann", note("a"))).object, "a");
  await forbidden(server.as(userToken("*")).read("timeline:bob"));
});

test("missing, malformed, expired and wrongly signed credentials store nothing", async (t) => {
  const server = await startServer(t);
  const claims = { resource: "*", action: "*", feed_id: "*" };
  const unsigned = signToken(claims, { header: { alg: "none" } }).replace(/[^.]*$/, "");
  const now = Math.floor(Date.now() / 1000);

  for (const token of [
    null,
    "",
    "nonsense",
    "a.b.c",
    `${SECRET}x`,
    SECRET.slice(0, -1),
    unsigned,
    serverToken({ exp: now - 3600 }),
  ]) {
    await refused(server.as(token).add("user:ann", note("a")), { status: 401, code: 3 });
  }
  await forbidden(server.stream("another-secret-entirely").feed("user", "ann").addActivity(note("a")));
  await refused(server.stream(SECRET, "another-key").feed("user", "ann").addActivity(note("a")), {
    status: 401,
    code: 2,
  });
  await assert.rejects(server.as(signToken({})).add("user:ann", note("a")), /: 40[13] /);

  assert.deepEqual(await server.as(serverToken({ exp: now + 3600, iat: now })).objects("user:ann"), []);
});
