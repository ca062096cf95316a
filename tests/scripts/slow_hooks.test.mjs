// Hooks that each keep to script_time cannot add up to holding the server.
import assert from "node:assert/strict";
import { test } from "node:test";
import { note, range, refused } from "../support/index.mjs";
import { hookReport, post, startRule } from "./support.mjs";

const SPENT = { status: 503, detail: /hooks of one request may take 40 times script_time/ };

const startSlow = (t, hook, answer) =>
  startRule(t, `function script.${hook}() for _ = 1, 2000000 do end return ${answer} end`, { script_time: "20ms" });

const many = () => range(1000, (i) => note(`n${i}`));

test("a batch whose hooks add up to too much is refused whole", async (t) => {
  const server = await startSlow(t, "on_activity", "nil");

  await refused(server.post("feed/user/ann/", { activities: many() }), SPENT);

  await post(server, "ann", "alone");
  assert.deepEqual(await server.objects("user:ann"), ["alone"]);
});

test("a page whose hooks add up to too much is refused, and a short one is served", async (t) => {
  const server = await startSlow(t, "visible", "true");
  await server.addAll("user:ann", many());

  await refused(server.read("user:ann", { limit: 1000 }), SPENT);

  assert.equal((await server.read("user:ann", { limit: 2 })).results.length, 2);
});

test("sources that a slow fanout has no time for are pulled", async (t) => {
  const server = await startSlow(t, "fanout", '"push"');
  await server.post(
    "follow_many/",
    range(2500, (i) => ({ source: "timeline:bob", target: `user:u${i}` })),
  );
  await post(server, "u7", "hello");

  for (let read = 0; read < 2; read++) assert.deepEqual(await server.objects("timeline:bob"), ["hello"]);

  assert.match((await hookReport(server, "./rule.lua", "fanout")).last_error, SPENT.detail);
});

test("a quick hook passes the largest import", async (t) => {
  const server = await startRule(t, "function script.on_follow() return { cap = 10 } end", { script_time: "50ms" });

  const pairs = range(50_000, (i) => [`timeline:u${i}`, "user:ann"]);

  assert.equal((await server.post("import_follows/", pairs.flat())).imported, 50_000);
});
