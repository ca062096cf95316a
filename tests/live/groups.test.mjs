import assert from "node:assert/strict";
import test from "node:test";
import { note, startServer, userToken } from "../support/index.mjs";
import { listen } from "./listeners.mjs";

for (const feed of ["timeline_aggregated:bob", "notification:bob"]) {
  test(`an arrival in ${feed} names its group`, async (t) => {
    const server = await startServer(t);
    const stream = await listen(server, feed);
    await server.add(feed, note("n", { group: "the sender's own" }));

    const [{ group }] = (await server.read(feed)).results;
    assert.equal((await stream.next()).data.new[0].group, group);
  });
}

test("marking on one device gives the others the new counts", async (t) => {
  const server = await startServer(t);
  const token = userToken("bob");
  await server.addAll("notification:bob", [note("a", { verb: "like" }), note("b", { verb: "reply" })]);
  const stream = await listen(server, "notification:bob", { token });

  for (const [marks, counts] of [
    [{ mark_seen: true }, { unseen: 0, unread: 2 }],
    [{ mark_read: true }, { unseen: 0, unread: 0 }],
  ]) {
    await server.as(token).read("notification:bob", marks);
    const { published_at, ...data } = (await stream.next()).data;
    assert.ok(published_at);
    assert.deepEqual(data, { feed: "notification:bob", new: [], deleted: [], deleted_foreign_ids: [], ...counts });
  }
});
