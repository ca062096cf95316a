// Blocks and mutes, on pages and lookups.
import assert from "node:assert/strict";
import { test } from "node:test";
import { forbidden, note, refused } from "../support/index.mjs";
import { asUser, lookUp, post, startWith } from "./support.mjs";

const USERS = ["ann", "bob", "cy"];

/** Three users who each post to tag:all and follow it. `sees` has a user's view of them by each path. */
async function start(t) {
  const server = await startWith(t);
  const posts = [];
  for (const user of USERS) {
    await server.follow(`timeline:${user}`, "tag:all");
    posts.push(await post(server, user, user, { to: ["tag:all"] }));
  }
  async function sees(user) {
    const reader = asUser(server, user);
    const own = await Promise.all(USERS.map((author) => reader.objects(`user:${author}`)));
    return {
      followed: (await server.objects(`timeline:${user}`)).reverse(),
      tagged: (await reader.objects("tag:all")).reverse(),
      visited: own.flat(),
      byId: (await lookUp(reader, ...posts)).map(({ object }) => object),
    };
  }
  return { server, sees };
}

const everywhere = (users) => ({ followed: users, tagged: users, visited: users, byId: users });

test("a block hides two users from each other everywhere, until it is lifted", async (t) => {
  const { server, sees } = await start(t);
  assert.deepEqual(await sees("bob"), everywhere(USERS));
  await asUser(server, "ann").post("user/ann/blocks/", { target: "bob" });
  assert.deepEqual(await sees("bob"), everywhere(["bob", "cy"]));
  assert.deepEqual(await sees("cy"), everywhere(USERS));

  await server.restart();
  assert.deepEqual(await sees("ann"), everywhere(["ann", "cy"]));
  await asUser(server, "bob").delete("user/bob/blocks/ann/");
  assert.deepEqual(await sees("bob"), everywhere(["bob", "cy"]), "only the blocker can lift it");
  await asUser(server, "ann").delete("user/ann/blocks/bob/");
  assert.deepEqual(await sees("bob"), everywhere(USERS));
});

test("a mute works one way, and only on what is followed", async (t) => {
  const { server, sees } = await start(t);
  await server.post("user/ann/mutes/", { target: "SU:bob" });
  assert.deepEqual(await sees("ann"), { ...everywhere(USERS), followed: ["ann", "cy"] });
  assert.deepEqual(await sees("bob"), everywhere(USERS));
  await server.delete("user/ann/mutes/bob/");
  assert.deepEqual(await sees("ann"), everywhere(USERS));
});

for (const kind of ["blocks", "mutes"]) {
  test(`${kind} keep a user out of notifications`, async (t) => {
    const server = await startWith(t, { feeds: { notification: { kind: "notification", read: "owner" } } });
    for (const actor of ["bob", "cy"]) await server.add("notification:ann", note("p", { actor, verb: actor }));
    await server.post(`user/ann/${kind}/`, { target: "bob" });
    assert.deepEqual((await server.read("notification:ann")).results.map(({ verb }) => verb), ["cy"]);
  });

  test(`a user's ${kind} are theirs alone to list and change`, async (t) => {
    const server = await startWith(t);
    const [ann, bob] = ["ann", "bob"].map((user) => asUser(server, user));
    for (const target of ["bob", "cy", "bob"]) await ann.post(`user/ann/${kind}/`, { target });
    assert.deepEqual((await ann.get(`user/ann/${kind}/`)).results.map(({ target }) => target), ["cy", "bob"]);
    assert.deepEqual((await bob.get(`user/bob/${kind}/`)).results, []);

    await forbidden(bob.get(`user/ann/${kind}/`));
    await forbidden(bob.post(`user/ann/${kind}/`, { target: "dee" }));
    await forbidden(bob.delete(`user/ann/${kind}/bob/`));
    await refused(ann.post(`user/ann/${kind}/`, { target: "ann" }), { field: "target" });
  });
}
