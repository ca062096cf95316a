import assert from "node:assert/strict";
import { test } from "node:test";
import { at, note, notes, range, refused, startServer, UNKNOWN_ID } from "../support/index.mjs";

const nested = (depth) => (depth === 0 ? 1 : [nested(depth - 1)]);
const users = (count) => range(count, (i) => `user:u${i}`);

/** Each case is a call and what its refusal must say. None of them may reach the store. */
async function assertAllRefused(server, cases) {
  const before = (await server.status()).change;
  for (const [call, expected] of cases) await refused(call(), expected);
  assert.deepEqual(await server.objects("user:ann"), []);
  assert.deepEqual(await server.following("timeline:bob"), []);
  assert.equal((await server.status()).change, before);
}

test("a body that is not sound JSON is refused with the reason", async (t) => {
  const server = await startServer(t);
  const withField = (text) => `{"actor":"ann","verb":"post","object":"a",${text}}`;
  const bodies = [
    '{"actor":',
    "actor=ann",
    withField('"x":1') + "trailing",
    withField('"verb":"twice"'),
    withField('"x":1e400'),
    withField('"x":99999999999999999999'),
    withField('"x":"\\u0000"'),
    withField('"x":"\\ud83d"'),
    Buffer.from(withField('"x":"\xff"'), "latin1"),
    withField(`"x":${JSON.stringify(nested(32))}`),
    "[".repeat(100_000),
  ];

  await assertAllRefused(server, [
    ...bodies.map((body) => [() => server.add("user:ann", body), { field: "body" }]),
    ...["", "null", "[]", '"text"'].map((body) => [() => server.add("user:ann", body), { code: 4 }]),
  ]);
});

test("a bad field of an activity is named", async (t) => {
  const server = await startServer(t);
  const badValues = {
    actor: [undefined, null, "", true, []],
    verb: [undefined, "", {}],
    object: [undefined, ""],
    target: [[]],
    foreign_id: [{}],
    time: ["noon", "2021-02-30T00:00:00", "2021-01-01T25:00:00", "0001-01-01T00:00:00", 1622039013, {}],
    to: ["user:bob", [1], ["bob"], ["user:"], ["user:a/b"], users(101)],
  };

  await assertAllRefused(
    server,
    Object.entries(badValues).flatMap(([field, values]) =>
      values.map((value) => [() => server.add("user:ann", note("a", { [field]: value })), { field }]),
    ),
  );
});

test("one bad item refuses its whole batch", async (t) => {
  const server = await startServer(t);
  const follow = { source: "timeline:bob", target: "user:ann" };

  await assertAllRefused(server, [
    [() => server.addAll("user:ann", [note("a"), note("b", { time: "noon" })]), { field: "time" }],
    [() => server.addAll("user:ann", [note("a"), 7]), { code: 4 }],
    [() => server.addToMany(["user:ann", "bob"], note("a")), { field: "feeds" }],
    [() => server.post("follow_many/", [follow, { source: "timeline:bob" }]), { field: "target" }],
    [() => server.post("follow_many/", [follow, { ...follow, source: "bob" }]), { field: "source" }],
    [() => server.post("follow_many/", [follow, { ...follow, target: "timeline:bob" }]), { code: 4 }],
  ]);
});

test("a bad cursor, id or number in a query is named", async (t) => {
  const server = await startServer(t);
  const badValues = {
    id_lt: ["nonsense", UNKNOWN_ID.slice(1), `${UNKNOWN_ID}0`],
    id_lte: ["1"],
    id_gt: [UNKNOWN_ID.replace("a", "g")],
    id_gte: ["'; --"],
    limit: ["ten", "-1", "1.5"],
    offset: ["ten", "-1", "100001", "99999999999999999999"],
    explain: ["perhaps"],
  };

  await assertAllRefused(server, [
    ...Object.entries(badValues).flatMap(([field, values]) =>
      values.map((value) => [() => server.read("user:ann", { [field]: value }), { field }]),
    ),
    [() => server.following("timeline:bob", { limit: "ten" }), { field: "limit" }],
    [() => server.remove("user:ann", "nonsense"), { field: "id" }],
    [() => server.get("activities/", { ids: `${UNKNOWN_ID},nonsense` }), { field: "ids" }],
    [() => server.get("activities/", { foreign_ids: "a", timestamps: "noon" }), { field: "timestamps" }],
    [() => server.get("activities/", { foreign_ids: "a,b", timestamps: at(1) }), { code: 4 }],
    [() => server.get("activities/"), { code: 4 }],
    [() => server.get("stats/follow/", { followers: "ann" }), { field: "followers" }],
  ]);
});

test("a request of the wrong shape is refused, naming the field", async (t) => {
  const server = await startServer(t);
  const pair = { foreign_id: "a", time: at(1) };
  const { id } = await server.add("user:cy", note("a", pair));

  await assertAllRefused(server, [
    [() => server.follow("timeline:bob", undefined), { field: "target" }],
    [() => server.follow("timeline:bob", "ann"), { field: "target" }],
    [() => server.follow("timeline:bob", "user:ann", { activity_copy_limit: "all" }), { field: "activity_copy_limit" }],
    [() => server.unfollow("timeline:bob", "ann"), { field: "target" }],
    [() => server.post("follow_many/", { source: "timeline:bob", target: "user:ann" }), { code: 4 }],
    [() => server.addToMany(["user:ann"], undefined), { field: "activity" }],
    [() => server.addToMany("user:ann", note("a")), { field: "feeds" }],
    [() => server.addToMany(["user:ann"], note("a", { to: ["user:bob"] })), { field: "to" }],
    [() => server.post("activities/", { activities: "all" }), { field: "activities" }],
    [() => server.post("activity/", { changes: "all" }), { field: "changes" }],
    [() => server.post("activity/", { id: "nonsense", set: { a: 1 } }), { field: "id" }],
    [() => server.post("activity/", { id, set: [1] }), { field: "set" }],
    [() => server.post("activity/", { id, unset: "a" }), { field: "unset" }],
    [() => server.post("activity/", { set: { a: 1 } }), { code: 4 }],
    [() => server.retarget("user:cy", { foreign_id: "a", new_targets: [] }), { field: "time" }],
    [() => server.retarget("user:cy", { ...pair, new_targets: ["bob"] }), { field: "new_targets" }],
    [() => server.retarget("user:cy", { ...pair, new_targets: ["user:a"], added_targets: ["user:b"] }), { code: 4 }],
    [() => server.retarget("user:cy", pair), { code: 4 }],
    [() => server.retarget("user:ann", { ...pair, new_targets: ["user:bob"] }), { status: 404, code: 16 }],
  ]);
});

test("a malformed feed name is refused", async (t) => {
  const server = await startServer(t);
  const names = ["user:a b", "user:a.b", 'user:a"b', "user:a/b", "us-er:ann", `user:${"a".repeat(251)}`];

  await assertAllRefused(
    server,
    names.map((name) => [() => server.add(name, note("a")), { code: 4 }]),
  );
});

test("each stated limit is accepted in full, and refused one past it", async (t) => {
  const server = await startServer(t);
  const follows = (count) => users(count).map((source) => ({ source, target: "user:star" }));

  for (const [limit, call] of [
    [1000, (count) => server.addAll("user:ann", notes(count))],
    [100, (count) => server.add("user:ann", note("a", { to: users(count) }))],
    [100, (count) => server.get("activities/", { ids: range(count, () => UNKNOWN_ID).join() })],
    [100, (count) => server.post("activities/", { activities: notes(count) })],
    [100, (count) => server.post("activity/", { changes: notes(count).map((one) => ({ ...one, set: { a: 1 } })) })],
    [5000, (count) => server.addToMany(users(count), note("a"))],
    [2500, (count) => server.post("follow_many/", follows(count))],
    [32, (depth) => server.add("user:ann", note("a", { deep: nested(depth - 1) }))],
    [255, (length) => server.read("user:".padEnd(length, "a"))],
    [100000, (offset) => server.read("user:ann", { offset })],
  ]) {
    await call(limit);
    await refused(call(limit + 1), { code: 4, detail: new RegExp(`\\b${limit}\\b`) });
  }
  await server.add("user:ann", note("a", { text: "x".repeat(127 * 1024) }));
  await refused(server.add("user:ann", note("a", { text: "x".repeat(128 * 1024) })), { detail: /128|131072/ });
});

test("a NUL in valid JSON is refused in the API's own words", async (t) => {
  const server = await startServer(t);

  await refused(server.add("user:ann", note("a\0b")), { status: 400, detail: /^body may not hold \\u0000, at line 1/ });
});
