// What authors' profiles and reaction counts cost a warm page over HTTP.
import assert from "node:assert/strict";
import { range } from "../../support/index.mjs";
import { getRequest, httpPages, overTcp, pageCommand, pagePath, startFreshet, warmed } from "../freshet.mjs";

const BATCH = 1000;

const enrichedPath = (reader) => `enrich/${pagePath(reader)}&withReactionCounts=true`;
const profile = (id) => ({ id, data: { name: `User ${id}`, profileImage: `https://images.example/${id}.jpg` } });

/** Gives each post that a reader sees a like, every fourth a comment too, and each of their authors a profile. */
async function populate(bench, server) {
  const redis = server.redis();
  const [posts, authors] = [new Set(), new Set()];
  for (const reader of bench.readers) {
    for (const { id, actor } of (await redis.json(...pageCommand(reader))).results) {
      posts.add(id);
      authors.add(actor.slice("SU:".length));
    }
  }

  const users = [...authors].map(profile);
  for (const start of range(Math.ceil(users.length / BATCH), (i) => i * BATCH)) {
    await server.post("users/", { users: users.slice(start, start + BATCH) });
  }
  const reactions = [...posts].flatMap((id, i) =>
    (i % 4 === 0 ? ["like", "comment"] : ["like"]).map((kind) => ({ kind, activity_id: id, user_id: users[0].id })),
  );
  const commands = reactions.map((reaction) => ["REACTION.ADD", JSON.stringify(reaction)]);
  await bench.once(overTcp(bench, server, commands));
}

export default async function (bench) {
  const server = await startFreshet(bench, { data: bench.copyOfData() });
  await populate(bench, server);
  for (const reader of bench.sample) {
    for (const { actor, reaction_counts } of (await server.get(enrichedPath(reader))).results) {
      assert.deepEqual([actor.data, reaction_counts.like], [profile(actor.id).data, 1]);
    }
  }

  const enrichedPages = httpPages(bench, server, (reader) => getRequest(enrichedPath(reader), reader));
  const results = await bench.compare("Warm page over HTTP, with authors and counts", {
    enriched: await warmed(bench, server, enrichedPages),
    plain: await warmed(bench, server, httpPages(bench, server)),
  });
  const ratio = results.enriched.rate / results.plain.rate;
  bench.report.target("Enriched page, rate over plain", ratio, { atLeast: 0.6, saturated: results });
}
