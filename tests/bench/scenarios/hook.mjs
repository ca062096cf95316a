// What a simple `visible` hook costs a warm page over HTTP.
import assert from "node:assert/strict";
import { note, userToken } from "../../support/index.mjs";
import { httpPages, startFreshet, warmed } from "../freshet.mjs";

const SCRIPT = `
local script = {}
function script.visible(activity, reader)
  return activity.visibility ~= "only_me" or activity.author == reader.id
end
return script
`;

async function assertHookRuns(server) {
  const feed = "user:hook-check";
  await server.add(feed, note("private", { actor: "SU:hook-check", visibility: "only_me" }));
  assert.deepEqual(await server.as(userToken("hook-check")).objects(feed), ["private"]);
  assert.deepEqual(await server.as(userToken("another")).objects(feed), []);
}

export default async function (bench) {
  const config = { scripts: ["hybrid", "./only_me.lua"] };
  const hooked = await startFreshet(bench, { data: bench.copyOfData(), config, files: { "only_me.lua": SCRIPT } });
  const plain = await startFreshet(bench);
  await assertHookRuns(hooked);

  const results = await bench.compare("Warm page over HTTP, with a visible hook", {
    hooked: await warmed(bench, hooked, httpPages(bench, hooked)),
    unhooked: await warmed(bench, plain, httpPages(bench, plain)),
  });
  const ratio = results.hooked.rate / results.unhooked.rate;
  bench.report.target("Page with a visible hook, rate over unhooked", ratio, { atLeast: 0.7, saturated: results });
}
