import assert from "node:assert/strict";
import { test } from "node:test";
import {
  at,
  forbidden,
  note,
  noteAt,
  objectsOf,
  range,
  refused,
  SECRET,
  signToken,
  startServer,
  userToken,
} from "../support/index.mjs";

const withoutDuration = ({ duration, ...rest }) => rest;

test("every command works through a Redis client", async (t) => {
  const redis = (await startServer(t)).redis();
  const pair = { foreign_id: "a", time: at(1) };
  const objects = async (...words) => objectsOf(await redis.json("FEED.GET", ...words));
  const follows = [{ source: "timeline:cy", target: "user:ann" }];

  const { id } = await redis.json("FEED.ADD", "user:ann", noteAt("a", 1));
  await redis.json("FEED.FOLLOW", "timeline:bob", "user:ann");
  await redis.json("FEED.FOLLOW", "timeline:late", "user:ann", "ACTIVITY_COPY_LIMIT", 0);
  await redis.json("FEED.FOLLOW_MANY", follows);
  assert.deepEqual([await objects("timeline:cy"), await objects("timeline:late")], [["a"], []]);
  assert.equal((await redis.json("FEED.FOLLOWING", "timeline:bob")).results[0].target_id, "user:ann");
  assert.equal((await redis.json("FEED.FOLLOWERS", "user:ann", "LIMIT", 2)).results.length, 2);

  await redis.json("FEED.UNFOLLOW_MANY", follows);
  await redis.json("FEED.UNFOLLOW", "timeline:bob", "user:ann", "KEEP_HISTORY", "true");
  assert.equal((await redis.json("FEED.STATS", "FOLLOWERS", "user:ann")).results.followers.count, 1);

  await redis.json("ACTIVITY.UPDATE", { activities: [note("edited", pair)] });
  await redis.json("ACTIVITY.PATCH", { id, set: { n: 1 } });
  await redis.json("FEED.RETARGET", "user:ann", { ...pair, new_targets: ["user:di"] });
  await redis.json("FEED.ADD_TO_MANY", { activity: noteAt("b", 2), feeds: ["user:di"] });
  assert.equal((await redis.json("ACTIVITY.GET", "IDS", id)).results[0].n, 1);
  assert.deepEqual([await objects("timeline:bob"), await objects("user:di")], [["edited"], ["b", "edited"]]);

  await redis.json("FEED.REMOVE", "user:ann", id);
  await redis.json("FEED.REMOVE", "user:di", "b", "FOREIGN_ID", "true");
  assert.deepEqual(await objects("user:di"), []);
});

test("replies and refusals hold the JSON that HTTP sends", async (t) => {
  const server = await startServer(t);
  const redis = server.redis();
  const added = await server.addAll(
    "user:café",
    range(5, (i) => noteAt(`é\r\n${i}`, i)),
  );

  assert.deepEqual(
    withoutDuration(await redis.json("feed.get", "user:café", "Limit", 2, "id_lt", added[4].id)),
    withoutDuration(await server.read("user:café", { limit: 2, id_lt: added[4].id })),
  );
  assert.deepEqual(
    withoutDuration(await refused(redis.json("FEED.GET", "user:ann", "ID_LT", "a\r\nb"), { field: "id_lt" })),
    withoutDuration(await refused(server.read("user:ann", { id_lt: "a\r\nb" }))),
  );
});

test("nothing is served before AUTH, and a wrong password does not open the connection", async (t) => {
  const server = await startServer(t);
  const redis = server.redis({ password: undefined, enableReadyCheck: false });

  for (const password of ["wrong", signToken({ user_id: "ann" }, { secret: "wrong" }), userToken("ann", { exp: 1 })]) {
    await assert.rejects(redis.auth(password), /WRONGPASS/);
    await assert.rejects(redis.json("FEED.GET", "user:ann"), /NOAUTH/);
  }
  await assert.rejects(redis.json("FEED.ADD", "user:ann", note("a")), /NOAUTH/);
  await assert.rejects(redis.json("SERVER.STATUS"), /NOAUTH/);

  assert.equal(await redis.auth("default", SECRET), "OK");
  assert.deepEqual(objectsOf(await redis.json("FEED.GET", "user:ann")), []);
});

test("a token has the same rights as over HTTP, until the next AUTH", async (t) => {
  const redis = (await startServer(t)).redis({ password: userToken("ann") });

  await redis.json("FEED.ADD", "user:ann", note("a", { actor: "SU:ann" }));
  await forbidden(redis.json("FEED.GET", "timeline:bob"));
  await forbidden(redis.json("SERVER.STATUS"));

  await redis.auth(userToken("bob"));
  assert.deepEqual(objectsOf(await redis.json("FEED.GET", "timeline:bob")), []);
  await forbidden(redis.json("FEED.GET", "timeline:ann"));
});

test("the housekeeping commands that clients send are answered", async (t) => {
  const redis = (await startServer(t)).redis({ connectionName: "tests" });

  assert.equal(await redis.ping(), "PONG");
  assert.equal(await redis.echo("é\r\n"), "é\r\n");
  assert.equal(await redis.select(0), "OK");
  assert.match(await redis.info(), /^\w+:.+\r$/m);
  assert.ok((await redis.call("HELLO", "2")).includes("proto"));
  assert.ok(Array.isArray(await redis.call("COMMAND", "DOCS")));
  assert.ok(Array.isArray(await redis.config("GET", "save")));
  assert.equal(await redis.quit(), "OK");
});

test("a mistaken command is refused, and the connection carries on", async (t) => {
  const redis = (await startServer(t)).redis();

  for (const words of [["NO.SUCH"], ["FEED.GET"], ["FEED.GET", "user:ann", "LIMIT"], ["FEED.ADD", "user:ann"]]) {
    await assert.rejects(redis.call(...words), /^ReplyError: ERR /);
  }
  await refused(redis.json("FEED.ADD", "user:ann", "{"), { field: "body" });
  await refused(redis.call("FEED.GET", "user:ann\0x"), { code: 4 });
  await refused(redis.call("FEED.GET", Buffer.from("user:\xff", "latin1")), { code: 4 });
  await refused(redis.call("FEED.GET", "user:ann", "VERB", Buffer.from([0xff])), { code: 4 });

  assert.equal(await redis.ping(), "PONG");
});

test("pipelined commands take effect, and are answered, in order", async (t) => {
  const redis = (await startServer(t)).redis();
  const pipeline = redis.pipeline();
  for (const i of range(100)) {
    pipeline.call("FEED.ADD", `user:u${i}`, JSON.stringify(note(`n${i}`)));
    pipeline.call("FEED.FOLLOW", "timeline:bob", `user:u${i}`);
    pipeline.call("FEED.GET", "nowhere:bob");
    pipeline.call("FEED.GET", "timeline:bob");
    pipeline.echo(`after ${i}`);
    pipeline.call("FEED.UNFOLLOW", "timeline:bob", `user:u${i}`);
  }

  const replies = await pipeline.exec();

  for (const i of range(100)) {
    const [[, added], , [refusal], [, page], [, echo]] = replies.slice(i * 6);
    assert.equal(JSON.parse(added).object, `n${i}`);
    assert.match(refusal.message, /FeedConfigException/);
    assert.deepEqual(objectsOf(JSON.parse(page)), [`n${i}`]);
    assert.equal(echo, `after ${i}`);
  }
});

test("a pipelined edit sees the add before it, and the last edit wins", async (t) => {
  const redis = (await startServer(t)).redis();
  const pair = { foreign_id: "a", time: at(1) };

  const replies = await Promise.all([
    redis.json("FEED.ADD", "user:ann", note("a", pair)),
    ...range(20, (n) => redis.json("ACTIVITY.PATCH", { ...pair, set: { n } })),
    redis.json("FEED.GET", "user:ann"),
  ]);

  assert.equal(replies.at(-1).results[0].n, 19);
});
