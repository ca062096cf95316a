import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { asUser, hookReport, patch, post, repositoryPath, startExample } from "../scripts/support.mjs";
import { note, range, refused, startServer } from "../support/index.mjs";

const [CONFIG, SPORTS] = ["freshet", "sports"].map((name) =>
  readFileSync(repositoryPath(`conf/examples/fitness/${name}.lua`), "utf8"),
);
const TEN_MINUTES_AT_200_WATTS = range(600, () => 200);

const startCopy = (t) => startServer(t, { config: CONFIG, files: { "sports.lua": SPORTS } });
const ride = (server, fields) =>
  post(server, "ann", "ride", { verb: "ride", power_samples: TEN_MINUTES_AT_200_WATTS, ...fields });
const newest = async (server, query) => (await server.read("user:ann", query)).results[0];
const computations = async (server) =>
  (await hookReport(server, "./sports.lua", "types.ride.fields.calories.compute")).calls;

function deploy(server, sports) {
  server.write("sports.lua", sports);
  return server.post("/admin/reload");
}

test("values are checked on write, and can be set on an existing activity", async (t) => {
  const server = await startExample(t, "fitness");
  const ann = asUser(server, "ann");
  await refused(ride(ann, { distance: "far" }), { field: "distance" });
  const added = await ride(ann, { app: "Crank" });
  await refused(patch(ann, added, { perceived_exertion: 11 }), { field: "perceived_exertion" });
  await patch(ann, added, { perceived_exertion: 7, visibility: "only_me" });

  const { app, perceived_exertion } = await newest(ann);
  assert.deepEqual([app, perceived_exertion], ["Crank", 7]);
  assert.equal(await newest(asUser(server, "bob")), undefined);
});

test("the device's own value wins", async (t) => {
  const server = await startExample(t, "fitness");
  await ride(server, { calories: 99 });
  assert.equal((await newest(server)).calories, 99);
  assert.equal(await computations(server), 0);
});

test("ski runs are counted from altitudes, over small bumps", async (t) => {
  const server = await startExample(t, "fitness");
  const altitude_samples = [1000, 1500, 1400, 1420, 1000, 1300, 1280, 1600, 1100, 1500];
  await post(server, "ann", "day", { verb: "ski", altitude_samples });
  assert.equal((await newest(server)).runs, 2);
});

test("a missing value comes from private samples on first read, once, and never changes", async (t) => {
  const server = await startCopy(t);
  const added = await ride(server);
  assert.equal(await computations(server), 0);
  for (const { calories, power_samples } of await Promise.all(range(20, () => newest(server)))) {
    assert.deepEqual([calories, power_samples], [120, undefined]);
  }
  assert.equal(await computations(server), 1);

  await patch(server, added, { power_samples: [1] });
  await deploy(server, SPORTS.replace("joules / 1000", "joules / 500"));
  await server.restart();
  await ride(server);
  assert.deepEqual((await server.read("user:ann")).results.map(({ calories }) => calories), [240, 120]);
});

test("a new computed value needs no backfill", async (t) => {
  const server = await startCopy(t);
  await ride(server);
  await newest(server);
  const seconds = "seconds = { compute = function(ride) return #ride.power_samples end },";
  await deploy(server, SPORTS.replace("distance = {", `${seconds} distance = {`));
  assert.equal((await newest(server)).seconds, 600);
});

test("the number of queries does not depend on the page's size, and a second read needs none", async (t) => {
  const server = await startExample(t, "fitness");
  await server.addAll("user:ann", range(200, (i) => note(`ride${i}`, { verb: "ride", power_samples: [1000 * i] })));
  const queries = async (limit) => {
    const { results, explain } = await server.read("user:ann", { limit, explain: true });
    assert.deepEqual(results.map(({ calories }) => calories), range(limit, (i) => 199 - i));
    return explain.store_queries;
  };
  for (const state of ["yet to be computed", "stored"]) {
    const counts = [];
    for (const limit of [5, 150]) {
      await server.restart();
      counts.push(await queries(limit));
    }
    assert.ok(counts[0] > 0);
    assert.equal(counts[1], counts[0], `with values ${state}`);
  }
  assert.equal(await queries(150), 0);
});

test("an undeclared value is stored, logged and counted, and shows only while it is declared", async (t) => {
  const server = await startCopy(t);
  const declaring = (type) => SPORTS.replace("distance = {", `cadence = { type = "${type}" }, distance = {`);
  const added = await ride(server, { foreign_id: "ride", cadence: 90 });
  assert.deepEqual([added.cadence, (await newest(server)).cadence], [undefined, undefined]);
  await server.waitForLog(/undeclared field "cadence" of "ride"/);
  assert.equal((await server.status()).undeclared_values, 1);

  await deploy(server, declaring("integer"));
  assert.equal((await newest(server)).cadence, 90);
  await deploy(server, SPORTS);
  const rolledBack = await newest(server);
  assert.equal(rolledBack.cadence, undefined);

  await server.post("activities/", { activities: [{ ...rolledBack, distance: 5 }] });
  await deploy(server, declaring("string"));
  assert.equal((await newest(server)).distance, 5, "a declaration that the stored value breaks leaves it readable");
  await deploy(server, "return {}");
  assert.equal((await newest(server)).power_samples, undefined);
  await deploy(server, declaring("integer"));
  const { cadence, calories } = await newest(server);
  assert.deepEqual([cadence, calories], [90, 120]);
});

test("a client names the fields that it knows", async (t) => {
  const server = await startExample(t, "fitness");
  await ride(server, { distance: 5, app: "Crank" });
  const { verb, calories, distance, app } = await newest(server, { fields: "calories,distance,from_the_future" });
  assert.deepEqual([verb, calories, distance, app], ["ride", 120, 5, undefined]);
});
