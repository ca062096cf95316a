// Runs the Lua of docs/scripting.md, where each example opens with a comment that names its file.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { forbidden, note, range, refused, startServer } from "../support/index.mjs";
import { asUser, configWith, patch, post, repositoryPath, statusCounts } from "./support.mjs";

const guide = readFileSync(repositoryPath("docs/scripting.md"), "utf8");
const blocks = guide.matchAll(/^```lua\n(?:-- (\S+)\n)?(.*?)^```/gms);
const files = Object.fromEntries([...blocks].map(([, name, code]) => [name, code]));

const CHECKS = {
  async "short_posts.lua"(server) {
    await post(server, "ann", "no text");
    await post(server, "ann", "fits", { text: "é".repeat(500) });
    await refused(post(server, "ann", "p", { text: "x".repeat(501) }), { detail: /^Posts may have 500 characters\.$/ });
  },

  async "questions.lua"(server) {
    const asked = await post(server, "ann", "q", { verb: "ask", topic: "Sour Dough" });
    assert.equal(asked.edited, false);
    assert.deepEqual(await server.objects("tag:sour-dough"), ["q"]);
    assert.deepEqual(await server.following("timeline:ann"), ["tag:sour-dough"]);
    assert.equal((await patch(server, asked, {}, ["topic"])).edited, true);
    assert.deepEqual([await server.objects("tag:sour-dough"), await server.objects("tag:general")], [[], ["q"]]);
  },

  async "invitations.lua"(server) {
    const invitations = range(4, (i) => post(server, "ann", `guest${i}`, { verb: "invite" }));
    assert.deepEqual(await statusCounts(invitations), { 200: 3, 429: 1 });
  },

  async "follows.lua"(server) {
    assert.equal((await server.follow("timeline:bob", "user:ann")).pending, true);
    await server.call("PUT", "feed/user/ann/followers/timeline:bob/");
    await server.follow("timeline:ann", "user:bob");
    assert.deepEqual(await server.following("timeline:ann"), ["user:bob"]);
    await server.post("user/ann/blocks/", { target: "cy" });
    await refused(server.follow("timeline:cy", "user:ann"), { detail: /cannot follow/ });
  },

  async "embargo.lua"(server) {
    const embargoes = { none: undefined, past: "2001-01-01T00:00:00", future: "2999-01-01T00:00:00", unclear: "soon" };
    for (const [object, embargo] of Object.entries(embargoes)) await post(server, "ann", object, { embargo });
    assert.deepEqual(await server.objects("user:ann"), ["past", "none"]);
    assert.equal((await asUser(server, "ann").objects("user:ann")).length, 4);
  },

  async "boosts.lua"(server) {
    await server.follow("timeline:bob", "user:ann", { data: { boosts: false } });
    await server.follow("timeline:cy", "user:ann");
    for (const verb of ["post", "boost"]) await post(server, "ann", verb, { verb });
    assert.deepEqual(await server.objects("timeline:bob"), ["post"]);
    assert.deepEqual(await server.objects("timeline:cy"), ["boost", "post"]);
  },

  async "teams.lua"(server) {
    const ann = asUser(server, "ann", { team: "red" });
    const { id } = await ann.add("team:red", note("p", { actor: "SU:ann" }));
    assert.deepEqual(await ann.objects("team:red"), ["p"]);
    await forbidden(ann.remove("team:red", id));
    await forbidden(ann.read("team:blue"));
  },

  async "reviews.lua"(server) {
    await refused(post(server, "ann", "p", { verb: "review", stars: 6 }), { field: "stars" });
    await post(server, "ann", "p", { verb: "review", stars: 5, order_number: "A7", mood: "glad" });
    const [{ stars, verified, order_number, mood }] = (await server.read("user:ann")).results;
    assert.deepEqual([stars, verified, order_number, mood], [5, true, undefined, undefined]);
  },

  async "page.lua"(server) {
    await post(server, "ann", "1 < 2");
    assert.equal((await server.request("GET", "feed/user/ann/as/html/")).text, "<ul><li>1 &lt; 2</li></ul>");
  },

  async "pull_tags.lua"(server) {
    for (const target of ["user:ann", "tag:news"]) await server.follow("timeline:bob", target);
    await server.read("timeline:bob");
    const { explain } = await server.read("timeline:bob", { explain: true });
    assert.equal(explain.pulled_sources, 1);
  },
};

test("every example in the guide is run", () => {
  assert.deepEqual(Object.keys(files).sort(), [...Object.keys(CHECKS), "freshet.lua", "lib/markup.lua"].sort());
});

test("the guide's freshet.lua", async (t) => {
  const server = await startServer(t, { config: files["freshet.lua"], files });
  await refused(post(server, "ann", "p", { text: "x".repeat(281) }), { detail: /280 characters/ });
});

for (const [name, check] of Object.entries(CHECKS)) {
  test(`the guide's ${name}`, async (t) => {
    const config = configWith({ feeds: { team: {} }, scripts: [`./${name}`] });
    await check(await startServer(t, { config, files }));
  });
}
