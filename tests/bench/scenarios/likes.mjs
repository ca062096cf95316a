// Reads of an activity with a million likes, against the same reads of one with ten.
import assert from "node:assert/strict";
import { note, range, userToken } from "../../support/index.mjs";
import { getRequest, overHttp, overTcp, startFreshet } from "../freshet.mjs";
import { number } from "../report.mjs";

const FEW = 10;
const LISTED = 5;
const SLICE = 50_000;
const PIPELINE = 64;

/** As fast, within what one run differs from the next. */
const LEAST_RATIO = 0.9;

const fan = (i) => `fan${String(i).padStart(7, "0")}`;
const pageWith = (option) => (post) => `enrich/feed/user/${post.object}/?${option}=true`;

// `shown` takes from a reply how many likes it has, which `expected` gives for a post.
const READS = {
  counts: {
    path: pageWith("withReactionCounts"),
    shown: ({ results }) => results[0].reaction_counts.like,
    expected: (post) => post.likes,
  },
  "recent likes": {
    path: pageWith("withRecentReactions"),
    shown: ({ results }) => results[0].latest_reactions.like.length,
    expected: () => LISTED,
  },
  "own like": {
    path: pageWith("withOwnReactions"),
    shown: ({ results }) => results[0].own_reactions.like.length,
    expected: () => 1,
  },
  "first page of likes": {
    path: (post) => `reaction/activity_id/${post.id}/like/?limit=${LISTED}`,
    shown: ({ results }) => results.length,
    expected: () => LISTED,
  },
};

async function addLikedPost(bench, server, name, likes) {
  const post = await server.add(`user:${name}`, note(name));
  const like = (i) => ["REACTION.ADD", JSON.stringify({ kind: "like", activity_id: post.id, user_id: fan(i) })];

  for (let start = 0; start < likes; start += SLICE) {
    const commands = range(Math.min(SLICE, likes - start), (i) => like(start + i));
    await bench.once(overTcp(bench, server, commands), { pipeline: PIPELINE });
  }
  return { ...post, likes };
}

export default async function (bench) {
  const server = await startFreshet(bench, { data: bench.newData() });
  const popular = await addLikedPost(bench, server, "big", bench.options.likes);
  const posts = [popular, await addLikedPost(bench, server, "few", FEW)];
  const label = (post) => `${number(post.likes)} likes`;
  const readers = range(FEW, fan); // the earliest to like, so the furthest from the top of the long list

  for (const [name, { path, shown, expected }] of Object.entries(READS)) {
    const contenders = {};
    for (const post of posts) {
      assert.equal(shown(await server.as(userToken(readers[0])).get(path(post))), expected(post));
      const requests = readers.map((reader) => getRequest(path(post), reader));
      contenders[label(post)] = overHttp(bench, server, requests);
    }
    const results = await bench.compare(`An activity's ${name} over HTTP`, contenders);
    const [many, few] = posts.map((post) => results[label(post)].rate);
    const title = `Reading the ${name}, rate at ${label(popular)} over that at ${FEW}`;
    bench.report.target(title, many / few, { atLeast: LEAST_RATIO, saturated: results });
  }
}
