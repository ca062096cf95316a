// What each hook is told, and what its answers do.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { forbidden, note, noteAt, notes, range, refused } from "../support/index.mjs";
import { asUser, lookUp, patch, post, scriptOf, startRule, statusCounts } from "./support.mjs";

describe("authorize", () => {
  test("overrides a group either way, leaves it alone on nil, and is not asked about servers", async (t) => {
    const rule = `function script.authorize(request)
      if request.claims.banned then return false end
      if request.feed and request.feed.group == "team" then return request.claims.team == request.feed.id end
    end`;
    const server = await startRule(t, rule, { feeds: { team: {} } });
    const ann = asUser(server, "ann", { team: "red" });

    await ann.add("team:red", note("p", { actor: "SU:ann" }));
    assert.deepEqual(await ann.objects("team:red"), ["p"]);
    await forbidden(ann.read("team:blue"));
    await forbidden(ann.follow("timeline:ann", "team:blue"));
    await forbidden(post(ann, "ann", "q", { to: ["team:blue"] }));
    await forbidden(ann.read("timeline:bob"));
    await ann.read("user:bob");
    await forbidden(asUser(server, "cy", { banned: true }).read("user:bob"));
    await server.read("team:blue");
  });

  test("is told the user, the command and the action", async (t) => {
    const server = await startRule(
      t,
      `function script.authorize(r) print("asked", r.user, r.command, r.action, r.feed and r.feed.name) end`,
    );
    const ann = asUser(server, "ann");
    const added = await post(ann, "ann", "p");
    await patch(ann, added, { text: "edited" });
    await ann.follow("timeline:ann", "user:bob");
    await ann.followers("user:ann");
    await ann.remove("user:ann", added.id);
    await server.waitForLog(/feed\.remove/);

    assert.deepEqual(server.log.match(/(?<=asked ann ).*/g), [
      "feed.add add user:ann",
      "activity.patch edit nil",
      "feed.follow follow timeline:ann",
      "feed.follow read user:bob",
      "feed.followers follows user:ann",
      "feed.remove remove user:ann",
    ]);
  });
});

describe("on_activity", () => {
  test("a reject is a 400 with the reason, and refuses the whole batch", async (t) => {
    const rule = `function script.on_activity(a) return a.spam and { reject = "No spam." } or nil end`;
    const server = await startRule(t, rule);
    await refused(server.addAll("user:ann", [note("fine"), note("bad", { spam: true })]), { detail: /No spam\./ });
    assert.deepEqual(await server.objects("user:ann"), []);
  });

  test("set stores and removes fields", async (t) => {
    const rule = `function script.on_activity(activity, feed)
      return { set = { seen = { activity.author, feed.name, feed.group, feed.id }, token = freshet.null } }
    end`;
    const server = await startRule(t, rule);
    const added = await post(server, "ann", "p", { token: "x", seen: "forged" });
    for (const activity of [added, ...(await lookUp(server, added))]) {
      assert.deepEqual(activity.seen, ["ann", "user:ann", "user", "ann"]);
      assert.ok(!("token" in activity));
    }
  });

  test("both kinds of edit are checked with `previous`, and rerouted", async (t) => {
    const rule = `function script.on_activity(activity)
      local before = activity.previous
      if before and activity.price > before.price then return { reject = "Prices only fall." } end
      return { set = { was = before and before.price }, to = { "tag:" .. activity.price } }
    end`;
    const server = await startRule(t, rule);
    const update = (price) => server.post("activities/", { activities: [noteAt("p", 0, { price })] });
    const added = await server.add("user:ann", noteAt("p", 0, { price: 9, to: ["tag:9"] }));

    assert.equal((await patch(server, added, { price: 8 })).was, 9);
    await update(7);
    await refused(patch(server, added, { price: 8 }), { detail: /only fall/ });
    await refused(update(8), { detail: /only fall/ });

    const [{ price, was }] = await lookUp(server, added);
    assert.deepEqual([price, was], [7, 8]);
    const tagged = await Promise.all([9, 8, 7].map((tag) => server.objects(`tag:${tag}`)));
    assert.deepEqual(tagged, [["p"], [], ["p"]], "the sender's own `to` stays");
  });

  test("a follow effect passes on_follow, and is skipped if refused there or over its cap", async (t) => {
    const rule = `function script.on_activity(activity)
      return { follow = { source = "timeline:" .. activity.author, target = "tag:" .. activity.object } }
    end
    function script.on_follow(follow) return follow.target == "tag:closed" and { reject = "No." } or { cap = 1 } end`;
    const server = await startRule(t, rule);
    for (const object of ["closed", "open", "second"]) await post(server, "ann", object);
    assert.deepEqual(await server.following("timeline:ann"), ["tag:open"]);
    assert.equal((await server.objects("user:ann")).length, 3);
  });

  test("a limit holds under concurrency and across a restart, and what it refuses leaves no effect", async (t) => {
    const rule = `function script.on_activity(activity)
      local tag = "tag:" .. activity.object
      return {
        limit = { key = "posts", max = 5, per = "1h" },
        to = { "tag:all" },
        follow = { source = "timeline:ann", target = tag },
      }
    end`;
    const server = await startRule(t, rule);
    assert.deepEqual(await statusCounts(range(40, (i) => post(server, "ann", `p${i}`))), { 200: 5, 429: 35 });
    assert.equal((await server.objects("tag:all")).length, 5);
    assert.equal((await server.following("timeline:ann")).length, 5);

    await server.restart();
    const { status, headers } = await server.request("POST", "feed/user/ann/", { body: note("late") });
    assert.equal(status, 429);
    assert.ok(headers["retry-after"] > 0 && headers["retry-after"] <= 3600, headers["retry-after"]);
  });

  test("a batch that overruns a limit uses none of it", async (t) => {
    const rule = `function script.on_activity() return { limit = { key = "k", max = 2, per = "1h" } } end`;
    const server = await startRule(t, rule);
    await refused(server.addAll("user:ann", notes(3)), { status: 429 });
    assert.equal((await server.addAll("user:ann", notes(2))).length, 2);
  });

  test("the effects of several scripts add up; the first `set` and any `reject` win", async (t) => {
    const rule = (name) => `function script.on_activity(activity)
      if activity.object == "${name}" then return { reject = "${name} objects" } end
      return { set = { by = "${name}" }, to = { "tag:${name}" } }
    end`;
    const scripts = ["./rule.lua", "./second.lua"];
    const server = await startRule(t, rule("first"), { scripts }, { "second.lua": scriptOf(rule("second")) });
    assert.equal((await post(server, "ann", "p")).by, "first");
    await refused(post(server, "ann", "second"), { detail: /second objects/ });
    assert.deepEqual([await server.objects("tag:first"), await server.objects("tag:second")], [["p"], ["p"]]);
  });
});

describe("on_follow", () => {
  test("sees who asks and with what data, and may reject", async (t) => {
    const rule = `function script.on_follow(f)
      return { reject = table.concat({ f.source, f.target, f.user or "server", f.data.why or "-" }, " ") }
    end`;
    const server = await startRule(t, rule);
    const asked = asUser(server, "bob").follow("timeline:bob", "user:ann", { data: { why: "fan" } });
    await refused(asked, { detail: /^timeline:bob user:ann bob fan$/ });
    await refused(server.post("follow_many/", [{ source: "timeline:cy", target: "user:ann" }]), { detail: /server -/ });
    assert.deepEqual(await server.followers("user:ann"), []);
  });

  test("a cap holds under concurrency", async (t) => {
    const server = await startRule(t, "function script.on_follow() return { cap = 3 } end");
    const follows = range(20, (i) => server.follow("timeline:bob", `user:u${i}`));
    assert.deepEqual(await statusCounts(follows), { 200: 3, 400: 17 });
  });

  const HOLD = "function script.on_follow() return { pending = true, history = 1 } end";
  const answer = (api, method, source) => api.call(method, `feed/user/ann/followers/${source}/`);

  test("a pending follow is listed apart, outlives a restart, and opens on its terms when approved", async (t) => {
    const server = await startRule(t, HOLD);
    await server.addAll("user:ann", notes(3));
    assert.equal((await server.follow("timeline:bob", "user:ann")).pending, true);
    await server.restart();
    assert.deepEqual(await server.objects("timeline:bob"), []);
    assert.deepEqual(await server.followers("user:ann"), []);
    assert.deepEqual(await server.followers("user:ann", { pending: true }), ["timeline:bob"]);
    assert.deepEqual(await server.following("timeline:bob", { pending: true }), ["user:ann"]);

    await answer(asUser(server, "ann"), "PUT", "timeline:bob");
    assert.deepEqual(await server.objects("timeline:bob"), ["n2"]);
    assert.equal((await server.follow("timeline:bob", "user:ann")).pending, undefined);
    assert.deepEqual(await server.followers("user:ann", { pending: true }), []);
  });

  test("only the followed feed's owner sees and answers requests", async (t) => {
    const server = await startRule(t, HOLD);
    const bob = asUser(server, "bob");
    await bob.follow("timeline:bob", "user:ann");
    await forbidden(bob.followers("user:ann", { pending: true }));
    for (const method of ["PUT", "DELETE"]) await forbidden(answer(bob, method, "timeline:bob"));
  });

  test("a request that was turned down, withdrawn or never made cannot be approved", async (t) => {
    const server = await startRule(t, HOLD);
    for (const source of ["timeline:bob", "timeline:cy"]) await server.follow(source, "user:ann");
    await answer(server, "DELETE", "timeline:bob");
    await server.unfollow("timeline:cy", "user:ann");
    for (const user of ["bob", "cy", "dee"]) await refused(answer(server, "PUT", `timeline:${user}`), { status: 404 });
  });
});

describe("visible", () => {
  const RULE = `function script.visible(activity, reader) return activity.shown_to == (reader.id or "anonymous") end`;

  test("the reader is the token's user, a named user, a private feed's owner, or nobody", async (t) => {
    const server = await startRule(t, RULE);
    const readers = ["bob", "cy", "anonymous"];
    const added = await server.addAll("user:ann", readers.map((who) => note(who, { shown_to: who })));
    await server.follow("timeline:bob", "user:ann");

    assert.deepEqual(await asUser(server, "bob").objects("user:ann", { user_id: "cy" }), ["bob"]);
    assert.deepEqual(await server.objects("user:ann", { user_id: "cy" }), ["cy"]);
    assert.deepEqual(await server.objects("timeline:bob"), ["bob"]);
    assert.deepEqual(await server.objects("user:ann"), ["anonymous"]);
    assert.deepEqual((await lookUp(asUser(server, "cy"), ...added)).map(({ object }) => object), ["cy"]);
  });

  test("pages are full, and offsets count only what shows", async (t) => {
    const server = await startRule(t, RULE);
    await server.addAll("user:ann", notes(40).map((each, i) => ({ ...each, shown_to: i % 10 ? "cy" : "anonymous" })));
    const pages = await server.pages("user:ann", { limit: 2 });
    assert.deepEqual(pages.map(({ results }) => results.map(({ object }) => object)), [["n30", "n20"], ["n10", "n0"]]);
    assert.deepEqual(await server.objects("user:ann", { offset: 3 }), ["n0"]);
  });
});

test("include judges each route, with its follow's data", async (t) => {
  const rule = `function script.include(activity, feed, follow)
    if not follow then return activity.language ~= feed.id end
    return follow.source == feed.name and (follow.data.language or activity.language) == activity.language
  end`;
  const server = await startRule(t, rule);
  const origins = async () => (await server.read("timeline:bob")).results.map(({ object, origin }) => [object, origin]);
  for (const language of ["en", "fr"]) await post(server, "ann", language, { language, to: ["tag:fr"] });
  assert.deepEqual(await server.objects("tag:fr"), ["en"]);

  await server.follow("timeline:bob", "tag:fr", { data: { language: "fr" } });
  assert.deepEqual(await origins(), [["fr", "tag:fr"]]);
  await server.follow("timeline:bob", "user:ann");
  assert.deepEqual(await origins(), [["fr", "tag:fr"], ["en", "user:ann"]]);
});
