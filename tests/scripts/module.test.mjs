// What scripts can read of the store, and `require` and `print`.
import assert from "node:assert/strict";
import { test } from "node:test";
import { at, refused, UNKNOWN_ID } from "../support/index.mjs";
import { hookReport, post, startRule } from "./support.mjs";

/** A server, and a function that calls one of the freshet module's from a hook. Nil comes back undefined. */
async function start(t) {
  const server = await startRule(
    t,
    `script.types = { run = { fields = { samples = { private = true } } } }
    function script.on_follow(follow) return { pending = follow.target == "user:shy" } end
    function script.on_activity(a)
      if a.call then return { set = { answer = freshet[a.call](table.unpack(a.arguments)) } } end
    end`,
  );
  return [server, async (call, ...args) => (await post(server, "probe", "p", { call, arguments: args })).answer];
}

test("follows, follow, counts and followed tell open follows from requests", async (t) => {
  const [server, freshet] = await start(t);
  await server.follow("timeline:bob", "user:ann", { data: { bell: true } });
  await server.follow("timeline:bob", "user:shy");

  assert.equal(await freshet("follows", "timeline:bob", "user:ann"), true);
  assert.equal(await freshet("follows", "timeline:bob", "user:shy"), false);
  const { created_at, ...follow } = await freshet("follow", "timeline:bob", "user:ann");
  assert.deepEqual(follow, { data: { bell: true }, pending: false });
  assert.ok(created_at <= (await freshet("now")));
  assert.equal((await freshet("follow", "timeline:bob", "user:shy")).pending, true);
  assert.equal(await freshet("follow", "timeline:bob", "user:cy"), undefined);
  assert.deepEqual(await freshet("counts", "timeline:bob"), { followers: 0, following: 1 });
  assert.deepEqual(await freshet("counts", "user:nobody"), { followers: 0, following: 0 });
  assert.deepEqual(await freshet("followed", ["user:shy", "user:ann", "no feed"]), ["user:ann"]);
  assert.deepEqual(await freshet("followed", []), []);

  await server.unfollow("timeline:bob", "user:ann", { keep_history: true });
  assert.equal(await freshet("follows", "timeline:bob", "user:ann"), false);
  assert.deepEqual(await freshet("followed", ["user:ann"]), []);
});

test("activity gives what is stored, private values included", async (t) => {
  const [server, freshet] = await start(t);
  const { id } = await post(server, "ann", "p", { verb: "run", samples: [1, 2], time: at(0) });
  const { author, samples, time } = await freshet("activity", id);
  assert.deepEqual({ author, samples, time }, { author: "ann", samples: [1, 2], time: at(0) });
  for (const unknown of [UNKNOWN_ID, "malformed"]) assert.equal(await freshet("activity", unknown), undefined);
});

test("user gives a user's data", async (t) => {
  const [server, freshet] = await start(t);
  await server.post("user/", { id: "ann", data: { plan: "pro" } });
  assert.deepEqual((await freshet("user", "ann")).data, { plan: "pro" });
  await server.post("user/", { id: "cy" });
  assert.deepEqual((await freshet("user", "cy")).data, {});
  assert.equal(await freshet("user", "bob"), undefined);
});

test("blocked holds both ways, and not for a mute", async (t) => {
  const [server, freshet] = await start(t);
  await server.post("user/ann/blocks/", { target: "bob" });
  await server.post("user/ann/mutes/", { target: "cy" });
  assert.equal(await freshet("blocked", "ann", "bob"), true);
  assert.equal(await freshet("blocked", "bob", "ann"), true);
  assert.equal(await freshet("blocked", "ann", "cy"), false);
});

test("group and is_feed describe the configuration", async (t) => {
  const [, freshet] = await start(t);
  assert.deepEqual(await freshet("group", "tag"), { kind: "flat", read: "any", write: "server" });
  assert.equal(await freshet("group", "missing"), undefined);
  const names = { "tag:café": true, "tag:two words": false, "tag:": false, tag: false, "missing:x": false };
  for (const [name, valid] of Object.entries(names)) assert.equal(await freshet("is_feed", name), valid, name);
});

const TEXT_CASES = [
  ["trim", ["\u00a0 a  b\n"], "a  b"],
  ["trim", [" "], ""],
  ["split", [" a\tb\u3000c "], ["a", "b", "c"]],
  ["split", ["a, b, , ", ", "], ["a", "b", "", ""]],
  ["split", ["", ","], []],
  ["fold", ["Straße ＡＢ ΟΔΟΣ CAFE\u0301"], "strasse ab οδοσ café"],
  ["fold", ["E\u0301".repeat(5000)], "é".repeat(5000)],
  ["length", ["né😀"], 3],
  ["words", ["Rain, rain—snake_case ❤️ 42"], ["rain", "rain", "snake_case", "42"]],
  ["words", [], []],
  ["hashtags", ["#A #a (#हिन्दी) #b-c a#d /#e &#39; #️⃣ # #"], ["a", "हिन्दी", "b"]],
  ["hashtags", [`#${"x".repeat(190)} #${"y".repeat(191)} #ﷺ`], ["x".repeat(190)]],
  ["mentions", ["@Ann @ann, @Ann @mary-jo- a@b.example @cy@far.example /@dee @"], ["Ann", "ann", "mary-jo"]],
  ["feed_id", [" São Paulo! "], "são-paulo"],
  ["feed_id", ["?!"], undefined],
  ["feed_id", ["x".repeat(191)], undefined],
  ["escape_html", [`<a b="c" d='e'>&`], "&lt;a b=&quot;c&quot; d=&#39;e&#39;&gt;&amp;"],
  ["escape_xml", ["é\u0001\r\n\uffff"], "é\ufffd&#13;\n\ufffd"],
  ["escape_url", ["é/ &-"], "%C3%A9%2F%20%26-"],
];

test("the text helpers", async (t) => {
  const [, freshet] = await start(t);
  for (const [name, args, expected] of TEXT_CASES) assert.deepEqual(await freshet(name, ...args), expected, name);
});

test("a wrong argument throws, and names the function", async (t) => {
  const [server, freshet] = await start(t);
  await refused(freshet("follows", "timeline:bob"), { status: 500 });
  const { last_error } = await hookReport(server, "./rule.lua", "on_activity");
  assert.match(last_error, /rule\.lua:\d+: freshet\.follows: argument 2 must be a string/);
});

test("require loads the operator's modules, and print logs one line with its place", async (t) => {
  const rule = `local shout = require("lib.shout")
    function script.on_activity(activity) print("heard", shout(activity.object), 7) end`;
  const server = await startRule(t, rule, {}, { "lib/shout.lua": "return string.upper" });
  await post(server, "ann", "hello\nthere");
  await server.waitForLog(/rule\.lua:2: heard HELLO.+THERE 7\n/);
});
