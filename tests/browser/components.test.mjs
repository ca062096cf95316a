// Stream's react-activity-feed, as published, in a browser on another origin than the server's.
import assert from "node:assert/strict";
import test from "node:test";
import { note, startServer } from "../support/index.mjs";
import { startBrowser } from "./browser.mjs";

const BELL_COUNT = ".raf-icon-badge__badge";

const textsOf = (page, selector) => page.locator(selector).allInnerTexts();
const shows = (page, selector, hasText) => page.locator(selector, { hasText }).waitFor();

test("Stream's components render a feed, like a post and light the bell", async (t) => {
  const signIn = await startBrowser(t);
  const server = await startServer(t);
  const publish = (user, text) => server.add(`user:${user}`, note(text, { actor: `SU:${user}`, text }));
  const users = Object.entries({ ann: "Ann Lee", bob: "Bob Ray", cy: "Cy Moss" });
  await server.post("users/", { users: users.map(([id, name]) => ({ id, data: { name } })) });
  for (const user of ["ann", "cy"]) await server.follow("timeline:bob", `user:${user}`);
  await publish("ann", "Ice on the river");
  await publish("cy", "The ferry is late");
  const post = await publish("ann", "Otters at the weir");

  const [bob, ann] = [await signIn(server, "bob"), await signIn(server, "ann")];
  await bob.subscribed("timeline:bob");
  await ann.subscribed("notification:ann");
  const likeButton = bob.locator(".raf-activity", { hasText: post.text }).locator(".raf-reaction-icon__image");

  await t.test("the feed has its authors' names, and loads more", async () => {
    await shows(bob, ".raf-activity", "The ferry is late");
    assert.deepEqual(await textsOf(bob, ".raf-user-bar__username"), ["Ann Lee", "Cy Moss"]);
    await bob.getByRole("button", { name: "Load more" }).click();
    await shows(bob, ".raf-activity", "Ice on the river");
  });

  await t.test("a like is stored, and lights the author's bell without a reload", async () => {
    assert.deepEqual(await textsOf(ann, BELL_COUNT), []);
    await likeButton.click();
    await shows(bob, ".raf-reaction-icon__label", "1 like");
    await shows(ann, BELL_COUNT, "1");

    const { results } = await server.get(`reaction/activity_id/${post.id}/like/`);
    assert.deepEqual(results.map((like) => like.user_id), ["bob"]);
  });

  await t.test("opening the bell says who liked what, and marks it seen", async () => {
    await ann.locator(".raf-icon-badge").click();
    await shows(ann, ".raf-notification", /Bob Ray.* liked your post/);
    await ann.locator(BELL_COUNT).waitFor({ state: "detached" });
    assert.equal((await server.read("notification:ann")).unseen, 0);
  });

  await t.test("a new post is announced live", async () => {
    await publish("cy", "The ferry is here");
    await bob.locator(".raf-new-activities-notification").click();
    await shows(bob, ".raf-activity", "The ferry is here");
  });

  await t.test("after a reload the like is still the reader's own, and can be taken back", async () => {
    await bob.reload();
    await shows(bob, ".raf-reaction-icon__label", "1 like");
    await likeButton.click();
    await bob.getByText("1 like").waitFor({ state: "detached" });
    assert.deepEqual((await server.read("notification:ann")).results, []);
  });

  assert.deepEqual([...bob.faults, ...ann.faults], []);
});
