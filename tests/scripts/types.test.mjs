// Activity types. The fitness example's test has their life through deploys and rollbacks.
import assert from "node:assert/strict";
import { test } from "node:test";
import { noteAt, range, refused } from "../support/index.mjs";
import { hookReport, lookUp, patch, post, scriptOf, startRule, startRunaway } from "./support.mjs";

const TYPES = `script.types = {
  ["*"] = { fields = { mood = { type = "string", one_of = { "good", "bad" } } } },
  run = { fields = {
    metres = { type = "integer", required = true, min = 1, max = 100000 },
    title = { type = "string", max_length = 3 },
    samples = { type = "array", private = true },
    effort = { type = "number", compute = function(run)
      while run.title == "∞" do end
      return run.samples and run.samples[1] * 2
    end },
  } },
}`;
const COMPUTE = "types.run.fields.effort.compute";

const run = (fields, second = 0) => noteAt(`run${second}`, second, { verb: "run", metres: 5, ...fields });
const newest = async (server, query) => (await server.read("user:ann", query)).results[0];

test("fields are checked on adds and edits, and the error names the field", async (t) => {
  const server = await startRule(t, TYPES);
  const added = await server.add("user:ann", run({ title: "ééé" }));
  const mistakes = [["metres", null], ["metres", 1.5], ["metres", 0], ["metres", 1e6], ["title", "long"]];
  for (const [field, value] of [...mistakes, ["mood", "meh"]]) {
    await refused(server.add("user:ann", run({ [field]: value }, 1)), { field });
    await refused(server.post("activities/", { activities: [run({ [field]: value })] }), { field });
    await refused(patch(server, added, { [field]: value }), { field });
  }
  await refused(patch(server, added, {}, ["metres"]), { field: "metres" });
  assert.deepEqual(await server.objects("user:ann"), ["run0"]);
});

test("a type can constrain a built-in field", async (t) => {
  const fields = `target = { required = true }, object = { one_of = { "cup" } }`;
  const server = await startRule(t, `script.types = { win = { fields = { ${fields} } } }`);
  await refused(post(server, "ann", "cup", { verb: "win" }), { field: "target" });
  await refused(post(server, "ann", "spoon", { verb: "win", target: "league" }), { field: "object" });
  await post(server, "ann", "cup", { verb: "win", target: "league" });
});

test('a verb that nobody declares takes any field, and is held to "*"', async (t) => {
  const server = await startRule(t, TYPES);
  await post(server, "ann", "p", { metres: "any" });
  assert.equal((await newest(server)).metres, "any");
  await refused(post(server, "ann", "p", { mood: "meh" }), { field: "mood" });
});

test("private and undeclared values are in no reply, even when asked for", async (t) => {
  const server = await startRule(t, TYPES);
  const added = await server.add("user:ann", run({ samples: [1], shoes: "red" }));
  const replies = [
    added,
    await newest(server),
    await newest(server, { fields: "samples,shoes,metres" }),
    ...(await lookUp(server, added)),
    await patch(server, added, { title: "am" }),
  ];
  for (const { metres, samples, shoes } of replies) {
    assert.deepEqual([metres, samples, shoes], [5, undefined, undefined]);
  }
});

test("a private value stays private once its type is gone", async (t) => {
  const server = await startRule(t, TYPES);
  const added = await server.add("user:ann", run({ samples: [1] }));
  await server.restart({ files: { "rule.lua": scriptOf("") } });
  await patch(server, added, { title: "am" });
  const { title, samples } = await newest(server);
  assert.deepEqual([title, samples], ["am", undefined]);
});

test("a full update drops what its sender left out, and keeps what they could not see", async (t) => {
  const server = await startRule(t, TYPES);
  await server.add("user:ann", run({ title: "am", samples: [4], shoes: "red" }));
  await server.post("activities/", { activities: [run({ metres: 6 })] });
  await server.restart({ files: { "rule.lua": scriptOf(TYPES.replace("run = {", "run = { open = true,")) } });

  const { metres, title, effort, shoes } = await newest(server);
  assert.deepEqual({ metres, title, effort, shoes }, { metres: 6, title: undefined, effort: 8, shoes: "red" });
});

test("a value is computed once, whatever reads it first and however many do, and outlives a restart", async (t) => {
  const server = await startRule(t, TYPES);
  const added = await server.addAll("user:ann", range(10, (i) => run({ samples: [i] }, i)));
  const calls = async () => (await hookReport(server, "./rule.lua", COMPUTE)).calls;
  const efforts = (activities) => activities.map(({ effort }) => effort).sort((a, b) => a - b);
  const read = (i) => (i % 2 ? lookUp(server, ...added) : server.read("user:ann").then(({ results }) => results));
  assert.equal(await calls(), 0);

  for (const results of await Promise.all(range(30, read))) assert.deepEqual(efforts(results), range(10, (i) => i * 2));
  assert.equal(await calls(), 10);
  await server.kill();
  await server.start();
  assert.deepEqual(efforts(await read(0)), range(10, (i) => i * 2));
  assert.equal(await calls(), 0);
});

test("a compute that has no answer or throws leaves its value out until it has one", async (t) => {
  const server = await startRule(t, TYPES);
  const added = await server.add("user:ann", run());
  assert.ok(!("effort" in (await newest(server))));
  await patch(server, added, { samples: [] });
  assert.ok(!("effort" in (await newest(server))));
  await server.waitForLog(/rule\.lua:9: attempt to perform arithmetic/);
  await patch(server, added, { samples: [3] });
  assert.equal((await newest(server)).effort, 6);
});

test("an endless compute costs the reads that need it, and no others", async (t) => {
  const server = await startRunaway(t, TYPES);
  const [, fine] = await server.addAll("user:ann", [run({ title: "∞" }), run({ samples: [1] }, 1)]);
  await refused(server.read("user:ann"), { status: 503 });
  assert.equal((await lookUp(server, fine))[0].effort, 2);
});
