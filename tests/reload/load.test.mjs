import assert from "node:assert/strict";
import { test } from "node:test";
import { FEEDS, noteAt, range, refused, startServer } from "../support/index.mjs";

const RELOADS = 200;

const rules = (fanout) => `return {
  fanout = function(feed) return ${fanout} end,
  visible = function(activity) return not activity.secret end,
  types = { post = { open = true, fields = { size = { type = "integer", compute = function(a) return #a.object end } } } },
}`;
const settings = (i) => ({
  feeds: { ...FEEDS, timeline: { inbox: i % 5 === 4 ? 10 : 400 } },
  memory: i % 7 === 6 ? "16KB" : "64MB",
  script_memory: "8MB",
  scripts: ["./rules.lua"],
});
const WORKING = ['"push"', '"pull"', 'feed.followers > 2 and "pull" or "push"'].map(rules);
const BROKEN = [
  "return {",
  'error("half-finished edit")',
  "return { visible = function() while true do end end }",
  'local hog = {} for i = 1, 1e9 do hog[i] = ("x"):rep(1e5) .. i end',
  'return { include = function() local hog = "x" while true do hog = hog .. hog end end }',
];

test("200 reloads under load, some of them broken, fail no request and change no page", async (t) => {
  const server = await startServer(t, {
    config: settings(0),
    files: { "rules.lua": WORKING[0] },
  });
  const timelines = range(4, (i) => `timeline:reader${i}`);
  for (const author of range(4)) {
    const activities = range(15, (i) => noteAt(`${author}.${i}`, i * 4 + author, { secret: i % 5 === 0 }));
    await server.addAll(`user:author${author}`, activities);
    for (const timeline of timelines.slice(author)) await server.follow(timeline, `user:author${author}`);
  }
  await server.follow("timeline:fan", "user:busy");
  const pages = await Promise.all(timelines.map(async (timeline) => (await server.read(timeline)).results));
  assert.deepEqual(pages.map((page) => page.length), [12, 24, 25, 25]);

  let finished = false;
  async function repeat(step) {
    let count = 0;
    while (!finished) await step(count++);
    assert.ok(count > 0);
  }
  async function reloadAll() {
    let generation = 1;
    for (const i of range(RELOADS)) {
      server.writeConfig(settings(i));
      if (i % 8 === 7) {
        server.write("rules.lua", i === 7 ? "while true do end" : BROKEN[i % BROKEN.length]);
        await refused(server.post("/admin/reload"), { detail: /rules\.lua/ });
      } else {
        server.write("rules.lua", WORKING[i % WORKING.length]);
        const outcome = await server.post("/admin/reload", undefined, { previous: i % 8 === 3 });
        assert.equal(outcome.generation, ++generation);
      }
    }
  }
  const redis = server.redis();
  await Promise.all(
    [
      reloadAll(),
      repeat(async (i) => assert.deepEqual((await server.read(timelines[i % 4])).results, pages[i % 4])),
      repeat(async (i) => assert.deepEqual((await redis.json("FEED.GET", timelines[i % 4])).results, pages[i % 4])),
      repeat(async (i) => {
        await server.add("user:busy", noteAt(`busy${i}`, i));
        const latest = range(Math.min(i + 1, 3), (back) => `busy${i - back}`);
        assert.deepEqual(await server.objects("timeline:fan", { limit: 3 }), latest);
      }),
    ].map((work) => work.finally(() => (finished = true))),
  );
});
