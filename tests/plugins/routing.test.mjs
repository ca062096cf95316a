// The plugins that route a post by its text.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { asUser, patch, post, startupError, startWith } from "../scripts/support.mjs";
import { note, range } from "../support/index.mjs";

const PLUGINS = [
  { name: "hashtags", group: "tag", word: (id) => `#${id}`, max: 30 },
  { name: "mentions", group: "notification", word: (id) => `@${id}`, max: 10 },
  { name: "groups", group: "group", word: (id) => `!${id}`, max: 10 },
  { name: "search_terms", group: "search", word: (id) => id, max: 500 },
];

for (const { name, group, word, max } of PLUGINS) {
  describe(name, () => {
    async function start(t, options, target = group) {
      const feeds = { [target]: { read: "any" }, diary: { read: "owner" }, staff: {} };
      const server = await startWith(t, { feeds, plugins: [options ? [name, options] : name] });
      const follows = range(600, (i) => ({ source: "timeline:bob", target: `${target}:w${i}` }));
      await server.post("follow_many/", follows);
      return server;
    }

    test("a post reaches the feed and its followers, and follows its edits and its removal", async (t) => {
      const server = await start(t);
      const added = await post(asUser(server, "ann"), "ann", "p", { text: `So, ${word("w1")}. ${word("w1")}` });
      assert.equal(added.to, undefined);
      assert.deepEqual(await server.objects(`${group}:w1`), ["p"]);
      assert.deepEqual(await server.objects("timeline:bob"), ["p"]);

      await patch(server, added, { text: word("w2") });
      assert.deepEqual(await server.objects(`${group}:w1`), []);
      assert.deepEqual(await server.objects(`${group}:w2`), ["p"]);

      await server.remove("user:ann", added.id);
      assert.deepEqual(await server.objects("timeline:bob"), []);
    });

    test("a post with no text, or with something else there, is stored and goes nowhere", async (t) => {
      const server = await start(t);
      const texts = [undefined, null, "", 7, [word("w1")], word("x".repeat(300))];
      for (const text of texts) await post(server, "ann", "p", { text });
      assert.equal((await server.objects("user:ann")).length, texts.length);
      assert.deepEqual(await server.objects("timeline:bob"), []);
    });

    test(`of thousands in one post, the first ${max} count`, async (t) => {
      const server = await start(t);
      await post(server, "ann", "p", { text: range(5000, (i) => word(`w${i}`)).join(" ") });
      assert.deepEqual(await server.objects(`${group}:w${max - 1}`), ["p"]);
      assert.deepEqual(await server.objects(`${group}:w${max}`), []);
    });

    test("a post to a feed that not everyone may read stays there", async (t) => {
      const server = await start(t);
      for (const feed of ["diary:ann", "staff:all"]) await server.add(feed, note("secret", { text: word("w1") }));
      assert.deepEqual(await server.objects(`${group}:w1`), []);
    });

    test("the options choose the group, the field, the cap and private feeds", async (t) => {
      const server = await start(t, { group: "other", field: "body", max: 1, from_private: true }, "other");
      await server.add("staff:all", note("p", { text: word("w0"), body: `${word("w1")} ${word("w2")}` }));
      const pages = await Promise.all(range(3, (i) => server.objects(`other:w${i}`)));
      assert.deepEqual(pages, [[], ["p"], []]);
    });

    test("without its feed group the server does not start, and says what to add", async (t) => {
      const error = await startupError(t, { feeds: { tag: undefined }, plugins: [name] });
      assert.match(error, new RegExp(`plugins\\.${name}\\.group .*"${group}".* add .*${group} = \\{.* to \`feeds\``));
    });
  });
}

test("hashtags fold case and keep accents", async (t) => {
  const server = await startWith(t, { plugins: ["hashtags"] });
  await post(server, "ann", "composed", { text: "#Café" });
  await post(server, "ann", "decomposed", { text: "(#CAFE\u0301)" });
  await post(server, "ann", "plain", { text: "#cafe, not https://example.com/page#café" });
  assert.deepEqual(await server.objects("tag:café"), ["decomposed", "composed"]);
  assert.deepEqual(await server.objects("tag:cafe"), ["plain"]);
});

test("a mention rings the default notification feed, but not the author's, and an address is none", async (t) => {
  const feeds = { notification: { kind: "notification", read: "owner" } };
  const server = await startWith(t, { feeds, plugins: [["mentions", { max: 1 }]] });
  const { id } = await post(server, "ann", "p", { text: "@ann, dee@cy.example and @bob" });
  const told = async (user) => (await server.read(`notification:${user}`)).results;
  assert.equal((await told("bob"))[0].activities[0].id, id);
  assert.deepEqual([await told("ann"), await told("cy")], [[], []]);
});

test("a group's name is folded, and neither a hashtag nor an exclamation is one", async (t) => {
  const server = await startWith(t, { feeds: { group: { read: "any" } }, plugins: ["groups"] });
  await post(server, "ann", "addressed", { text: "Off we go (!Vélo)" });
  await post(server, "ann", "not", { text: "#vélo wow!vélo ! vélo" });
  assert.deepEqual(await server.objects("group:vélo"), ["addressed"]);
});

test("with members_only, only those who follow a group reach it", async (t) => {
  const plugins = [["groups", { members_only: true }]];
  const server = await startWith(t, { feeds: { group: { read: "any" } }, plugins });
  await server.follow("timeline:ann", "group:chess");
  await post(server, "ann", "member", { text: "!chess" });
  await post(server, "cy", "stranger", { text: "!chess" });
  assert.deepEqual(await server.objects("group:chess"), ["member"]);
  assert.deepEqual(await server.objects("user:cy"), ["stranger"]);
});

test("search terms are whole folded words and short phrases, stored only where followed", async (t) => {
  const server = await startWith(t, { feeds: { search: { read: "any" } }, plugins: ["search_terms"] });
  const matches = { strasse: true, new_york: true, in_new_york: true, york_new: false, yor: false };
  const terms = Object.entries({ ...matches, strasse_in_new_york: false });
  for (const [term] of terms) await server.follow("timeline:bob", `search:${term}`);
  await post(server, "ann", "p", { text: "A Straße in NEW  York!" });

  for (const [term, found] of terms) assert.deepEqual(await server.objects(`search:${term}`), found ? ["p"] : [], term);
  assert.deepEqual(await server.objects("search:york"), []);
});

test("search terms are matched only in the beginning of a long text, and never in half a word", async (t) => {
  const plugins = [["search_terms", { max_words: 3, max_length: 12 }]];
  const server = await startWith(t, { feeds: { search: { read: "any" } }, plugins });
  await server.follow("timeline:bob", "search:cat");
  const texts = ["a b c cat", "éééééééé catalogue", "éééééééé cat"];
  for (const text of texts) await post(server, "ann", text, { text });
  assert.deepEqual(await server.objects("search:cat"), ["éééééééé cat"]);
});
