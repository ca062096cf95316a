import assert from "node:assert/strict";
import { test } from "node:test";
import { Random } from "../model/random.mjs";
import { addFollowers, post } from "../scripts/support.mjs";
import { range } from "../support/index.mjs";
import { advance, bell, BOTH, cancel, deliver, later, notify, recipients, rows, setClock, START, startQueue } from "./support.mjs";

const hooks = `
  function script.on_activity(activity)
    return { notify = { { user_id = activity.object, reason = "news", key = activity.object, delay = "1h" } } }
  end`;

async function revive(server) {
  await server.kill();
  await server.start();
}

for (const seed of [1, 2, 3]) {
  test(`kill -9 loses no acknowledged notification and sends no cancelled one (seed ${seed})`, async (t) => {
    const server = await startQueue(t, { news: BOTH }, { hooks });
    const random = new Random(seed);
    const [wanted, cancelled] = [new Set(), new Set()];
    let serial = 0;

    // Each notification has a user and a key of its own. One whose cancel was cut short is in neither set.
    async function step() {
      const key = `u${serial++}`;
      if (random.chance(0.3)) await post(server, "ann", key);
      else await notify(server, key, "news", { key, scheduled_for: later(60) });
      if (random.chance(0.6)) return wanted.add(key);
      assert.equal(await cancel(server, { key }), 2);
      return cancelled.add(key);
    }

    for (let round = 0; round < 4; round++) {
      let [left, killed] = [random.between(10, 60), undefined];
      const work = async () => {
        while (!killed) {
          await step();
          if (--left === 0) killed = server.kill();
        }
      };
      for (const { reason } of await Promise.allSettled(range(8, work))) {
        if (reason) assert.match(reason.code ?? reason.message, /^E(CONNRESET|CONNREFUSED|PIPE)$/);
      }
      await killed;
      await server.start();
      await setClock(server, START);
    }

    await advance(server, "1h");
    const emailed = recipients(await deliver(server));
    assert.ok(wanted.size > 0 && cancelled.size > 0);
    assert.deepEqual(emailed.filter((user) => wanted.has(user) || cancelled.has(user)), [...wanted].sort());
    for (const user of [...wanted, ...cancelled]) assert.equal((await bell(server, user)).length, Number(wanted.has(user)), user);

    const posted = await server.objects("user:ann", { limit: 1000 });
    const aboutPosts = (await rows(server, { from_user_id: "ann", delivery_method: "email" }));
    assert.deepEqual(recipients(aboutPosts), posted.sort());
  });

  test(`a broadcast resumes after kill -9, and reaches each follower once (seed ${seed})`, async (t) => {
    const FOLLOWERS = 6000;
    const server = await startQueue(t, { news: {} });
    const random = new Random(seed);
    await addFollowers(server, "user:ann", FOLLOWERS);
    await notify(server, undefined, "news", { followers: "user:ann", scheduled_for: "2020-01-01T00:00:00Z" });
    const newestId = async (query) => Number((await server.get("notifications/", { limit: 1, ...query })).results[0]?.id ?? 0);

    await revive(server);
    for (const query of [{}, { status: "sent" }]) {
      for (const moment = random.between(1, FOLLOWERS / 2); (await newestId(query)) < moment; );
      await revive(server);
    }
    await setClock(server, later(60));

    const all = await rows(server, { limit: 1000 });
    assert.deepEqual(recipients(all), range(FOLLOWERS, (i) => `fan${i}`).sort());
    assert.deepEqual(all.filter(({ status }) => status !== "sent"), []);
    for (let round = 0; round < 100; round++) assert.equal((await bell(server, random.pick(all).user_id)).length, 1);
  });
}
