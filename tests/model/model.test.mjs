// Fan-out policy, memory and restarts change what a page costs, never what it holds.
//
// A longer run:  MODEL_SEED=100 MODEL_RUNS=20 MODEL_STEPS=1000 make test TESTS=tests/model/model.test.mjs
// MODEL_LOG=FILE keeps every step of a history that fails.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { range, startServer } from "../support/index.mjs";
import { History } from "./history.mjs";
import { Random } from "./random.mjs";
import { groupsWith } from "./workload.mjs";

const SEEDS = range(Number(process.env.MODEL_RUNS ?? 1), (i) => Number(process.env.MODEL_SEED ?? 1) + i);
const STEPS = Number(process.env.MODEL_STEPS ?? 150);

const POLICIES = { push: "push", pull: "pull", hybrid: ["hybrid", { threshold: 2 }] };
const SIZES = [
  { memory: "16KB", inbox: 400, evicts: true },
  { memory: "96KB", inbox: 100, evicts: true },
  { memory: "64MB", inbox: 100, evicts: false },
  { memory: "64MB", inbox: 400, evicts: false },
];

async function playHistory(t, makeConfig) {
  const random = new Random(t.name);
  const nextConfig = () => makeConfig(random);
  const config = nextConfig();
  const server = await startServer(t, { config, lifetime: 120_000 + STEPS * 200 });
  const history = new History(server, random, config.feeds, nextConfig);

  try {
    await history.play(STEPS);
  } catch (error) {
    if (process.env.MODEL_LOG) writeFileSync(process.env.MODEL_LOG, history.log.join("\n"));
    for (const line of history.log.slice(-20)) t.diagnostic(line.slice(0, 300));
    throw error;
  }
  return history.totals;
}

for (const seed of SEEDS) {
  for (const [policy, script] of Object.entries(POLICIES)) {
    for (const { memory, inbox, evicts } of SIZES) {
      test(`every page equals the model's under ${policy}, with ${memory} and inboxes to ${inbox} (seed ${seed})`, async (t) => {
        const totals = await playHistory(t, () => ({ feeds: groupsWith(inbox), memory, scripts: [script] }));
        const happened = Object.fromEntries(Object.entries(totals).map(([name, count]) => [name, count > 0]));

        assert.deepEqual(happened, { warm: true, cold: true, pushes: policy !== "pull", evictions: evicts });
      });
    }
  }

  test(`every page equals the model's when restarts change policy, memory and inboxes (seed ${seed})`, (t) =>
    playHistory(t, (random) => ({
      feeds: Object.fromEntries(
        Object.entries(groupsWith(400)).map(([name, group]) => [
          name,
          { ...group, inbox: random.pick([0, 1, 3, 20, 100]) },
        ]),
      ),
      memory: random.pick(SIZES).memory,
      scripts: [random.pick(Object.values(POLICIES))],
    })));
}
