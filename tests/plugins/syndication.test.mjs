import assert from "node:assert/strict";
import { test } from "node:test";
import { asUser, post, startWith } from "../scripts/support.mjs";
import { at, notes } from "../support/index.mjs";

const FORMATS = ["atom", "json", "as2"];
const BASE = "https://feeds.example";
const MARKUP = '<b a="1">&amp;</b> ]]>';
const ESCAPED = "&lt;b a=&quot;1&quot;&gt;&amp;amp;&lt;/b&gt; ]]&gt;";

const start = (t, options, scripts) =>
  startWith(t, { scripts, plugins: [options ? ["syndication", options] : "syndication"] });

const fetchAs = (api, format, feed = "user/ann", query = {}) =>
  api.request("GET", `feed/${feed}/as/${format}/`, { query });

const texts = (xml, name) => [...xml.matchAll(new RegExp(`<${name}>([^<]*)</${name}>`, "g"))].map(([, text]) => text);

test("Atom has the required elements, and users' text stays text", async (t) => {
  const server = await start(t, { base_url: `${BASE}/` });
  const old = await post(server, "ann", "n:1", { time: at(0), verb: "like" });
  const { id } = await post(server, "ann", "n:2", { time: at(1), text: MARKUP, url: "https://app.example/?a&b" });
  const { headers, text } = await fetchAs(server, "atom");

  assert.equal(headers["content-type"], "application/atom+xml; charset=utf-8");
  assert.match(text, /^<\?xml [^>]*\?>\n<feed xmlns="http:\/\/www\.w3\.org\/2005\/Atom">.*<\/feed>\n$/s);
  const address = `${BASE}/api/v1.0/feed/user/ann/as/atom`;
  assert.deepEqual(texts(text, "id"), [address, `urn:uuid:${id}`, `urn:uuid:${old.id}`]);
  assert.deepEqual(texts(text, "updated"), [`${at(1)}Z`, `${at(1)}Z`, `${at(0)}Z`]);
  assert.deepEqual(texts(text, "title"), ["user:ann", ESCAPED, "ann like n:1"]);
  assert.deepEqual(texts(text, "content"), [ESCAPED, "ann like n:1"]);
  assert.deepEqual(texts(text, "name"), ["user:ann", "ann", "ann"]);
  assert.ok(text.includes('<link rel="alternate" href="https://app.example/?a&amp;b"/>'));
});

test("Atom cuts a title between characters, and holds none that XML forbids", async (t) => {
  const server = await start(t);
  await post(server, "ann", "p", { text: `${"é".repeat(100)}\u0001\u000b\uffff` });
  const { text } = await fetchAs(server, "atom");
  assert.equal(texts(text, "title")[1], `${"é".repeat(80)}…`);
  for (const character of "\u0001\u000b\uffff") assert.ok(!text.includes(character));
});

test("JSON Feed 1.1", async (t) => {
  const server = await start(t, { base_url: BASE });
  const { id } = await post(server, "ann", "p", { time: at(0), text: MARKUP, url: "https://app.example/p" });
  const { headers, body } = await fetchAs(server, "json");

  assert.equal(headers["content-type"], "application/feed+json");
  assert.deepEqual(body, {
    version: "https://jsonfeed.org/version/1.1",
    title: "user:ann",
    feed_url: `${BASE}/api/v1.0/feed/user/ann/as/json`,
    items: [
      {
        id: `urn:uuid:${id}`,
        url: "https://app.example/p",
        content_text: MARKUP,
        date_published: `${at(0)}Z`,
        authors: [{ name: "ann" }],
      },
    ],
  });
});

test("Activity Streams 2.0, where content is HTML", async (t) => {
  const server = await start(t);
  await post(server, "ann", "n:1", { verb: "like", time: at(0) });
  await post(server, "ann", "n:2", { verb: "bid", time: at(1) });
  const { id } = await post(server, "ann", "p", { time: at(2), text: MARKUP });
  const { headers, body } = await fetchAs(server, "as2");

  assert.equal(headers["content-type"], "application/activity+json");
  assert.equal(body["@context"], "https://www.w3.org/ns/activitystreams");
  assert.equal(body.type, "OrderedCollectionPage");
  assert.deepEqual(body.orderedItems.map(({ type }) => type), ["Create", "Activity", "Like"]);
  assert.deepEqual(body.orderedItems[0], {
    id: `urn:uuid:${id}`,
    type: "Create",
    published: `${at(2)}Z`,
    summary: ESCAPED,
    actor: { type: "Person", name: "ann" },
    object: { type: "Note", content: ESCAPED },
  });
});

test("an empty feed is valid in each format", async (t) => {
  const server = await start(t);
  const { text } = await fetchAs(server, "atom", "tag/caf%C3%A9");
  assert.deepEqual(texts(text, "id"), ["urn:freshet:tag:caf%C3%A9"]);
  assert.equal(texts(text, "updated").length, 1);
  assert.deepEqual((await fetchAs(server, "json")).body.items, []);
  assert.deepEqual(Object.keys((await fetchAs(server, "as2")).body), ["@context", "name", "partOf", "type"]);
});

test("only web addresses become links", async (t) => {
  const server = await start(t);
  for (const url of ["javascript:unsafe()", 'https://a.example/" unsafe="', ["unsafe"]]) {
    await post(server, "ann", "p", { url, text: null });
  }
  for (const format of FORMATS) {
    const { status, text } = await fetchAs(server, format);
    assert.equal(status, 200);
    assert.doesNotMatch(text, /unsafe/);
  }
});

test("each format links to its next page", async (t) => {
  const server = await start(t, { base_url: BASE });
  const [oldest] = await server.addAll("user:ann", notes(3));
  const nextOf = {
    atom: ({ text }) => text.match(/rel="next" href="([^"]*)"/)?.[1].replaceAll("&amp;", "&"),
    json: ({ body }) => body.next_url,
    as2: ({ body }) => body.next,
  };
  for (const format of FORMATS) {
    const next = nextOf[format](await fetchAs(server, format, "user/ann", { limit: 2 }));
    assert.ok(next.startsWith(`${BASE}/api/`), next);
    const last = await server.request("GET", next.slice(BASE.length));
    assert.deepEqual(last.text.match(/urn:uuid:[\w-]+/g), [`urn:uuid:${oldest.id}`]);
    assert.equal(nextOf[format](last), undefined);
  }
});

test("credentials are needed by default", async (t) => {
  const server = await start(t);
  for (const format of FORMATS) assert.equal((await fetchAs(server.as(null), format)).status, 401);
});

test("public opens only what anyone may read, and the gate still applies", async (t) => {
  const server = await start(t, { public: true }, ["visibility"]);
  await post(server, "ann", "p", { text: "for-all" });
  await post(server, "ann", "q", { text: "for-me", visibility: "only_me" });
  for (const format of FORMATS) {
    const { text } = await fetchAs(server.as(null), format);
    assert.ok(text.includes("for-all") && !text.includes("for-me"), text);
    assert.match((await fetchAs(asUser(server, "ann"), format)).text, /for-me/);
    assert.equal((await fetchAs(server.as(null), format, "timeline/ann")).status, 401);
  }
});
