import assert from "node:assert/strict";
import { test } from "node:test";
import { advance, bell, deliver, rows, startExampleOnClock } from "../notifications/support.mjs";
import { addFollowers, asUser, costOf, patch, post, startExample } from "../scripts/support.mjs";
import { at, note, range, refused } from "../support/index.mjs";

const act = (server, user, verb, item, fields) => post(asUser(server, user), user, `item:${item}`, { verb, ...fields });
const list = (server, user, item) => act(server, user, "list", item, { title: item });
const bid = (server, user, item, amount) => act(server, user, "bid", item, { amount });
const comment = (server, user, item, text) => act(server, user, "comment", item, { text });

test("a user's feed is their bids, their comments, the comments on their items and their threads", async (t) => {
  const server = await startExample(t, "auction");
  const feedOf = async (user) =>
    (await server.read(`timeline:${user}`)).results.map((each) => each.title ?? each.text ?? each.amount).reverse();
  await list(server, "ann", "lamp");
  await list(server, "dee", "desk");
  await comment(server, "bob", "lamp", "Does it work?");
  await bid(server, "bob", "desk", 20);
  await comment(server, "cy", "lamp", "Mine did.");
  await comment(server, "cy", "desk", "Oak?");

  assert.deepEqual(await feedOf("ann"), ["lamp", "Does it work?", "Mine did."]);
  assert.deepEqual(await feedOf("bob"), ["lamp", "Does it work?", 20, "Mine did."]);
  assert.deepEqual(await feedOf("dee"), ["desk", "Oak?"]);
});

test("a bid needs an amount that meets the minimum, even after an edit", async (t) => {
  const server = await startExample(t, "auction");
  await refused(bid(server, "bob", "lamp"), { field: "amount" });
  await refused(bid(server, "bob", "no such thing", 5), { detail: /must be an item/ });
  await refused(bid(server, "bob", "lamp", 0.5), { detail: /lowest bid is 1/ });
  await refused(patch(server, await bid(server, "bob", "lamp", 5), { amount: 0 }), { detail: /lowest bid is 1/ });
});

test("a comment costs the same on a thread of 5 or of 50,000", async (t) => {
  const server = await startExample(t, "auction");
  const costs = [];
  for (const [item, participants] of [["quiet", 5], ["busy", 50_000]]) {
    await list(server, `${item}-seller`, item);
    await addFollowers(server, `item:${item}`, participants, item);
    for (const i of range(5)) await server.read(`timeline:${item}${i}`);
    costs.push(await costOf(server, () => comment(server, `${item}-buyer`, item, "Still for sale?")));
    assert.equal((await server.read(`timeline:${item}${participants - 1}`)).results[0].text, "Still for sale?");
  }
  assert.deepEqual(costs[1], costs[0]);
  assert.equal(costs[0].pushes, 0);
  assert.ok(costs[0].rows > 0);
});

test("a page reads only as far into each thread as it needs", async (t) => {
  const [THREADS, COMMENTS, SMALLEST_BATCH] = [10, 300, 8];
  const server = await startExample(t, "auction");
  for (const thread of range(THREADS)) {
    await server.follow("timeline:bob", `item:${thread}`);
    const make = (i) => note(`item:${thread}`, { verb: "comment", text: "?", time: at(i * THREADS + thread) });
    await server.addAll("user:ann", range(COMMENTS, make));
  }
  const newest = THREADS * COMMENTS - 1;
  const entriesRead = async (limit) => {
    const { results, explain } = await server.read("timeline:bob", { limit, explain: true });
    assert.deepEqual(results.map(({ time }) => time), range(limit, (i) => at(newest - i)));
    assert.ok(explain.entries_read >= limit, JSON.stringify(explain));
    assert.ok(explain.entries_read <= 3 * limit + SMALLEST_BATCH * THREADS, JSON.stringify(explain));
    return explain.entries_read;
  };
  assert.ok((await entriesRead(10)) < (await entriesRead(200)));
  await server.restart();
  await entriesRead(10);
});

test("an outbid user is told at once, and by email unless they look or bid again within ten minutes", async (t) => {
  const server = await startExampleOnClock(t, "auction");
  await list(server, "ann", "lamp");
  for (const [i, user] of ["bob", "cy", "dee", "eve", "cy"].entries()) {
    await bid(server, user, "lamp", 10 + i);
    await advance(server, "1s");
  }
  assert.deepEqual((await bell(server, "eve")).map(({ actor, subject }) => [actor, subject]), [["cy", "You were outbid on item:lamp"]]);
  assert.deepEqual(await rows(server, { user_id: "ann" }), []);
  await server.read("notification:dee", { mark_seen: true });
  assert.deepEqual(await deliver(server), []);

  await advance(server, "10m");
  const emails = (await deliver(server)).map(({ user_id, notifications }) => [user_id, notifications.length]);
  assert.deepEqual(emails.sort(), [["bob", 4], ["eve", 1]]);
});
