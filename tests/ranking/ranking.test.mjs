import assert from "node:assert/strict";
import { test } from "node:test";
import { FEEDS, note, noteAt, objectsOf, range, refused, startServer, UNKNOWN_ID } from "../support/index.mjs";

const RANKINGS = `return {
  options = { bonus = { type = "number", default = 0.5 } },
  rankings = {
    stars = function(activity, context, options)
      return (activity.stars or 0) * (context.vars.sign or 1) + options.bonus, { stars = activity.stars }
    end,
    echo = function(_, context)
      local now = freshet.format_time(context.now - context.age):sub(1, 10)
      return 1, { vars = context.vars, reader = context.reader.id, feed = context.feed.name, posted = now }
    end,
    curve = function(activity, context)
      local vars = context.vars
      return freshet["decay_" .. vars.curve](activity.stars, vars.scale, vars.offset, vars.decay)
    end,
    answer = function(_, context)
      return ({ text = "1", infinite = 1 / 0, nan = 0 / 0, vars = 1 })[context.vars.kind], context.vars.kind
    end,
    throws = function() error("no score today") end,
    slow = function() for _ = 1, 200000 do end return 1 end,
  },
}`;

async function startWithStars(t, stars, user) {
  const feeds = { ...FEEDS, user: { ...FEEDS.user, ...user }, bell: { kind: "notification" } };
  const server = await startServer(t, {
    config: { feeds, scripts: ["./r.lua"] },
    files: { "r.lua": RANKINGS },
  });
  await server.addAll(
    "user:ann",
    stars.map((count, i) => noteAt(`n${i}`, i + 100, { stars: count })),
  );
  return server;
}

const scoresOf = (page) => page.results.map((activity) => activity.score);

test("the Stream client gets the highest score first, and the newer of equals", async (t) => {
  const server = await startWithStars(t, [2, 9, 2, 5]);
  await server.follow("timeline:bob", "user:ann");
  const feed = server.stream().feed("timeline", "bob");

  const page = await feed.get({ ranking: "stars" });
  assert.deepEqual(objectsOf(page), ["n1", "n3", "n2", "n0"]);
  assert.deepEqual(page.results[0], { ...(await feed.get()).results[2], score: 9.5 });
  assert.deepEqual((await feed.get({ ranking: "stars", withScoreVars: true })).results[0].score_vars, { stars: 9 });
  assert.deepEqual(scoresOf(await feed.get({ ranking: "stars", rankingVars: { sign: -1 } })), [-1.5, -1.5, -4.5, -8.5]);
  assert.deepEqual((await server.redis().json("FEED.GET", "timeline:bob", "RANKING", "stars")).results, page.results);
});

test("next pages by offset, and carries the ranking and its variables", async (t) => {
  const server = await startWithStars(t, [1, 2, 3, 4, 5]);
  const pages = await server.pages("user:ann", { ranking: "stars", "rankingVars[sign]": -1, limit: 2, offset: 1 });

  assert.deepEqual(pages.map(objectsOf), [
    ["n1", "n2"],
    ["n3", "n4"],
  ]);
  assert.deepEqual(objectsOf(await server.read("user:ann", { ranking: "stars", offset: 9 })), []);
  assert.equal((await server.read("user:ann", { ranking: "stars", limit: 0 })).next, "");
});

test("a ranking sees the variables in each spelling, the reader, the feed and the age", async (t) => {
  const server = await startWithStars(t, [1]);
  const vars = { n: 1.5, text: 'a "b"&c', on: true };
  const byMember = Object.fromEntries(Object.entries(vars).map(([name, value]) => [`rankingVars[${name}]`, value]));

  for (const given of [{ ranking_vars: JSON.stringify(vars) }, { rankingVars: JSON.stringify(vars) }, byMember]) {
    const page = await server.read("user:ann", { ranking: "echo", with_score_vars: true, user_id: "cy", ...given });
    assert.deepEqual(page.results[0].score_vars, { vars, reader: "cy", feed: "user:ann", posted: "2020-01-01" });
  }
});

test("only the window's visible entries are ranked, and filters narrow them", async (t) => {
  const server = await startWithStars(t, [9, 1, 2], { window: 3 });
  await server.add("user:ann", note("other", { actor: "cy", verb: "share", stars: 5 }));
  await server.post("user/bob/blocks/", { target: "cy" });

  assert.deepEqual(await server.objects("user:ann", { ranking: "stars" }), ["other", "n2", "n1"]);
  assert.deepEqual(await server.objects("user:ann", { ranking: "stars", user_id: "bob" }), ["n0", "n2", "n1"]);
  assert.deepEqual(await server.objects("user:ann", { ranking: "stars", verb: "post" }), ["n2", "n1"]);
});

test("the score replaces a custom field of its name", async (t) => {
  const server = await startWithStars(t, [1]);
  await server.add("user:cy", note("own", { score: "mine", inner: { score: 7 }, score_vars: 1 }));
  const query = { ranking: "stars", withScoreVars: true };

  const { text, body } = await server.request("GET", "feed/user/cy/", { query });
  const [{ score, inner, score_vars }] = body.results;
  assert.deepEqual([score, inner, score_vars], [0.5, { score: 7 }, {}]);
  assert.equal(text.match(/"score(_vars)?":/g).length, 3);
});

test("each decay curve is 1 within the offset, and `decay` one scale past it", async (t) => {
  const server = await startWithStars(t, [-30, 60, 120, 180]);
  const scores = async (vars) =>
    scoresOf(await server.read("user:ann", { ranking: "curve", ranking_vars: JSON.stringify(vars) }));

  assert.deepEqual(await scores({ curve: "exp", scale: "1m", offset: "1m" }), [1, 1, 0.5, 0.25]);
  assert.deepEqual(await scores({ curve: "gauss", scale: 60, offset: 60 }), [1, 1, 0.5, 0.0625]);
  assert.deepEqual(await scores({ curve: "linear", scale: 60, decay: 0.25 }), [0.625, 0.25, 0, 0]);
  await refused(scores({ curve: "exp", scale: 0 }), { code: 11, detail: /scale must be above 0/ });
  await refused(scores({ curve: "exp", scale: 1, decay: 1 }), { code: 11, detail: /between 0 and 1/ });
});

test("a bad ranked read is refused with Stream's codes", async (t) => {
  const server = await startWithStars(t, [1]);
  const read = (query) => server.read("user:ann", query);

  await refused(server.read("user:nobody", { ranking: "nope" }), { code: 12, detail: /"nope"/ });
  await refused(read({ ranking: "throws" }), { code: 11, detail: /r\.lua:\d+: no score today/ });
  for (const kind of ["nil", "text", "infinite", "nan"]) {
    await refused(read({ ranking: "answer", "rankingVars[kind]": kind }), { code: 11, detail: /finite number/ });
  }
  await refused(read({ ranking: "answer", "rankingVars[kind]": "vars" }), { code: 11, detail: /must be a table/ });
  await refused(server.read("bell:ann", { ranking: "stars" }), { field: "ranking" });
  for (const field of ["id_lt", "id_lte", "id_gt", "id_gte"]) {
    await refused(read({ ranking: "stars", [field]: UNKNOWN_ID }), { field });
  }
  for (const query of [{ ranking_vars: "[1]" }, { rankingVars: "{" }, { rankingVars: "{}", "rankingVars[a]": 1 }]) {
    await refused(read(query), { field: "ranking_vars" });
  }
  assert.deepEqual(scoresOf(await read({ ranking_vars: "{}", withScoreVars: true })), [undefined]);
});

test("one budget bounds the whole of a ranking", async (t) => {
  const server = await startWithStars(t, range(1000));
  await server.add("user:cy", note("alone"));

  await refused(server.read("user:ann", { ranking: "slow" }), { status: 503, detail: /out of time/ });
  assert.deepEqual(await server.objects("user:cy", { ranking: "slow" }), ["alone"]);
});
