// Each way to be hidden, against each way to read. Ann may see the secret, and Bob may not.
import assert from "node:assert/strict";
import test from "node:test";
import { assertKeys, serverToken, userToken } from "../support/index.mjs";
import { PATHS } from "./paths.mjs";
import { createWorld, GUARDED_FIELDS, MARK } from "./world.mjs";

const visibleHook = (otherwise) => `
function script.visible(activity, reader)
  return not activity.for_ann or reader.id == "ann" or ${otherwise}
end`;

const HIDINGS = {
  "the visible hook": { script: visibleHook("false") },
  "a visible hook that throws": { script: visibleHook('error("broken")') },
  "the reader's block": { block: { by: "bob", of: "eve" } },
  "the author's block": { block: { by: "eve", of: "bob" } },
  "a feed that the token may not read": { read: "owner" },
};

const FIELD_RULES = `
script.types = { post = { fields = { for_ann = {}, pin = { private = true } } } }`;

const textOf = (reply) => JSON.stringify(reply);
const assertLacks = (reply, trace) => assert.ok(!textOf(reply).includes(trace), `${trace} is in ${textOf(reply)}`);

function assertShown({ carries = "activity", count }, reply) {
  if (carries === "count") return assert.equal(count(reply), 2);
  if (carries === "removal") return assert.match(reply[0].deleted_foreign_ids[0][0], new RegExp(MARK));
  assert.match(textOf(reply), new RegExp(carries === "activity" ? `${MARK}-\\d` : `"text":"${MARK}"`));
}

function assertHidden({ carries, count, knowsId }, reply, secret) {
  if (carries === "count") assert.equal(count(reply), 1);
  if (carries === "removal") assert.deepEqual(reply, []);
  for (const trace of [MARK, "SU:eve", secret.time, ...(knowsId ? [] : [secret.id])]) assertLacks(reply, trace);
}

for (const [cause, hiding] of Object.entries(HIDINGS)) {
  test(`an activity hidden by ${cause} appears on no path`, async (t) => {
    const world = await createWorld(t, hiding);

    for (const path of PATHS) {
      await t.test(path.name, async () => {
        // Ann reads before and after Bob, so that a cache that mixed the two up would show.
        assertShown(path, await path.read(world, "ann"));

        const attempt = path.read(world, "bob");
        if (path.ofAnn && hiding.read === "owner") await assert.rejects(attempt, /\b403\b/);
        else if (path.single) await assert.rejects(attempt, /"status_code":404/);
        else assertHidden(path, await attempt, world.secret);

        assertShown(path, await path.read(world, "ann"));
      });
    }
  });
}

test("private and withheld fields appear on no path", async (t) => {
  const guarded = await createWorld(t, { script: FIELD_RULES });
  const unguarded = await createWorld(t, {});

  for (const path of PATHS) {
    await t.test(path.name, async () => {
      const [reply, control] = [await path.read(guarded, "ann"), await path.read(unguarded, "ann")];
      assertShown(path, reply);
      for (const value of Object.values(GUARDED_FIELDS)) {
        assertLacks(reply, value);
        if (path.carries === undefined) assert.ok(textOf(control).includes(value), `${value} is not in the control`);
      }
    });
  }
});

test("explain counts hidden activities only for a token that could read as anyone", async (t) => {
  const { server } = await createWorld(t, HIDINGS["the visible hook"]);
  const explain = async (api, query) => (await api.read("wall:ann", { explain: true, ...query })).explain;

  assert.equal((await explain(server, { user_id: "bob" })).hidden, 1);
  for (const token of [userToken("bob"), serverToken({ action: "read", feed_id: "wallann" })]) {
    assertKeys(await explain(server.as(token)), ["served_from", "sources", "pulled_sources", "store_queries"]);
  }
});
