// Adding a foreign_id and time again is held to the rules for edits.
import assert from "node:assert/strict";
import { test } from "node:test";
import { note, range, refused } from "../support/index.mjs";
import { asUser, startRule, startWith } from "./support.mjs";

const PRICES = `function script.on_activity(a)
  if a.previous and a.price > a.previous.price then return { reject = "Prices only fall." } end
  if not a.previous and a.price < 10 then return { reject = "Start at 10." } end
  return { set = { was = a.previous and a.previous.price } } end`;
const ROSE = { detail: /Prices only fall/ };

const offer = (price, actor = "SU:ann") => note("lamp", { actor, foreign_id: "lamp", time: "2024-01-01T00:00:00", price });
const prices = async (server) => (await server.read("user:ann")).results.map(({ price, was }) => [price, was]);

test("an add that replaces an activity has previous, by every way of adding", async (t) => {
  const server = await startRule(t, PRICES);
  await refused(server.add("user:ann", offer(5)), { detail: /Start at 10/ });
  await server.add("user:ann", offer(20));

  await refused(server.add("user:ann", offer(30)), ROSE);
  await refused(server.add("user:bob", offer(30)), ROSE);
  await refused(server.post("feed/add_to_many/", { activity: offer(30), feeds: ["user:cy"] }), ROSE);
  await refused(server.post("feed/user/ann/", { activities: [offer(15), offer(18)] }), ROSE);
  await refused(asUser(server, "bob").add("user:bob", offer(30, "SU:bob")), { status: 403 });
  assert.equal((await server.add("user:ann", offer(15))).was, 20);
  await server.post("feed/user/ann/", { activities: [offer(5), offer(4)] });

  assert.deepEqual(await prices(server), [[4, 5]]);
});

test("pipelined adds of one activity each see the one before", async (t) => {
  const server = await startRule(t, PRICES);
  const pipeline = server.redis().pipeline();
  for (const i of range(50)) pipeline.call("FEED.ADD", "user:ann", JSON.stringify(offer(100 - i)));

  const seen = (await pipeline.exec()).map(([, reply]) => JSON.parse(reply).was);

  assert.deepEqual(seen, [undefined, ...range(49, (i) => 100 - i)]);
  assert.deepEqual(await prices(server), [[51, 52]]);
});

for (const [script, max] of [["post_cap", 0], ["rate_limit", 1]])
  test(`${script} counts an add that brings a stored activity to another feed`, async (t) => {
    const server = await startWith(t, { scripts: [[script, { max }]] });
    await server.add("timeline:ann", offer(1));

    await refused(server.add("user:ann", offer(1)), { status: 429 });
  });
