import assert from "node:assert/strict";
import test from "node:test";
import { noteAt, notes, objectsOf, startServer, userToken } from "../support/index.mjs";

const BATCH = 1000;

/** Bob's pages of a feed in which `count` activities that he may not see lie between two that he may. */
async function pagesAround(t, count) {
  const server = await startServer(t);
  const hidden = notes(count, "hidden", 1).map((activity) => ({ ...activity, actor: "eve" }));
  await server.post("user/bob/blocks/", { target: "eve" });
  await server.addAll("user:ann", [noteAt("oldest", 0), noteAt("newest", count + 1)]);
  while (hidden.length > 0) await server.addAll("user:ann", hidden.splice(0, BATCH));
  return (await server.as(userToken("bob")).pages("user:ann", { limit: 20 })).map(objectsOf);
}

test("a page is filled from beyond a page's worth of hidden activities", async (t) => {
  assert.deepEqual(await pagesAround(t, 20), [["newest", "oldest"]]);
});

test("a page that gives up among hidden activities has a next that goes on", async (t) => {
  assert.deepEqual(await pagesAround(t, 5100), [["newest"], ["oldest"]]);
});
