import assert from "node:assert/strict";
import { test } from "node:test";
import { FEEDS, forbidden, note, notes, refused, startServer, userToken } from "../support/index.mjs";

const formats = `
local function echo(page) return { content_type = "application/x+json", body = freshet.json_encode(page) } end
return {
  visible = function(activity, reader) return not activity.secret or reader.id == activity.author end,
  endpoints = { open = { render = echo, public = true }, closed = echo, broken = function() error("no ink") end },
}`;

const start = (t) =>
  startServer(t, { config: { feeds: FEEDS, plugins: ["./formats.lua"] }, files: { "formats.lua": formats } });
const objects = (page) => page.activities.map((activity) => activity.object);

test("an endpoint gets a page, and the query that leads to the next", async (t) => {
  const server = await start(t);
  await server.addAll("user:zoë", notes(3));

  const { status, headers, body } = await server.request("GET", "feed/user/zo%C3%AB/as/closed?limit=2");
  assert.deepEqual([status, headers["content-type"]], [200, "application/x+json"]);
  assert.deepEqual(body.feed, { name: "user:zoë", group: "user", id: "zoë" });
  assert.deepEqual(objects(body), ["n2", "n1"]);
  assert.doesNotMatch(body.next, /api_key/);

  const last = await server.get(`${body.path}?${body.next}`);
  assert.deepEqual([objects(last), last.next], [["n0"], ""]);
  assert.deepEqual(objects(await server.redis().json("FEED.RENDER", "user:zoë", "closed", "LIMIT", 1)), ["n2"]);
});

test("an endpoint shows only what its reader may see", async (t) => {
  const server = await start(t);
  await server.addAll("user:ann", [note("plain"), note("diary", { secret: true })]);
  const anonymous = server.as(null);

  assert.deepEqual(objects(await anonymous.get("feed/user/ann/as/open", { user_id: "ann" })), ["plain"]);
  const own = await server.as(userToken("ann")).get("feed/user/ann/as/closed");
  assert.deepEqual([objects(own), own.reader], [["diary", "plain"], { id: "ann" }]);

  await refused(anonymous.get("feed/user/ann/as/closed"), { status: 401 });
  await refused(anonymous.get("feed/timeline/ann/as/open"), { status: 401 });
  await forbidden(server.as(userToken("bob")).get("feed/timeline/ann/as/open"));
});

test("an unknown or failing endpoint is an error that says why", async (t) => {
  const server = await start(t);

  await refused(server.get("feed/user/ann/as/rss"), { status: 404, detail: /"rss".*broken, closed, open/ });
  await refused(server.get("feed/user/ann/as/broken"), { status: 500, detail: /formats\.lua:5: no ink/ });
  await refused(server.get("feed/user/ann/as/open", { id_lt: "x" }), { field: "id_lt" });
});
