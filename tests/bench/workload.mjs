// The follow graph and the posts, all derived from a seed.
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { range, timeOf } from "../support/fixtures.mjs";

export const PAGE = 20;
export const INBOX = 400;
export const ACTIVITY_BYTES = 400;

const FILLER = "the river rose overnight and the ferry waits for calmer water ".repeat(8);

/** Numbers in [0, 1), by xorshift. */
export function randomFrom(seed) {
  let state = Math.imul(seed, 0x9e3779b1) || 1;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}

export function shuffle(items, random) {
  const keyed = items.map((item) => [random(), item]);
  return keyed.sort(([a], [b]) => a - b).map(([, item]) => item);
}

// A graph is { names, followers }: user i is called names[i], and followers[i] is a Set of users.

/** Both how many a user follows and how many follow a user have a power-law tail. */
export function generateGraph({ users, following }, random) {
  const followers = range(users, () => new Set());
  for (let user = 0; user < users; user++) {
    const count = Math.min(users, following / 2 / Math.sqrt(random()));
    for (let i = 0; i < count; i++) followers[Math.floor(users * random() ** 3)].add(user);
  }
  return { names: range(users, String), followers };
}

export function readGraph(path) {
  const bytes = readFileSync(path);
  const lines = String(path.endsWith(".gz") ? gunzipSync(bytes) : bytes).split("\n");
  const users = new Map();
  const followers = [];
  const userOf = (name) => {
    if (!users.has(name)) users.set(name, followers.push(new Set()) - 1);
    return users.get(name);
  };

  for (const [index, line] of lines.entries()) {
    if (/^\s*(#|$)/.test(line)) continue;
    const pair = line.match(/^\s*([\w-]+)[\s,]+([\w-]+)\s*$/);
    if (pair === null) throw new Error(`${path}:${index + 1} is not two ids: ${JSON.stringify(line.slice(0, 60))}`);
    const follower = userOf(pair[1]);
    followers[userOf(pair[2])].add(follower);
  }
  return { names: [...users.keys()], followers };
}

/** In order of follower, as edge files usually are. */
export function edgeLines({ names, followers }) {
  const lines = names.map(() => []);
  followers.forEach((users, author) => users.forEach((user) => lines[user].push(`${names[user]}\t${names[author]}\n`)));
  return lines.flat();
}

/** The activity that a page shows for a post. */
export const rendered = (post, id, origin) => ({ id, foreign_id: "", target: "", origin, ...post });

/** Post number `index` is a second newer than the one before, and takes ACTIVITY_BYTES on a page. */
export function makePost(author, index, opening = "") {
  const time = timeOf(Date.UTC(2024, 0, 1) + index * 1000);
  const post = { actor: `SU:${author}`, verb: "post", object: `note:${index}`, time, visibility: "public", text: "" };
  const room = ACTIVITY_BYTES - JSON.stringify(rendered(post, "x".repeat(36), `user:${author}`)).length;
  return { ...post, text: (opening + FILLER).slice(0, Math.max(room, 0)) };
}

/** For each user, the numbers of the newest INBOX posts by those they follow. `authors` has each post's user. */
export function timelinesOf({ followers }, authors) {
  const timelines = followers.map(() => []);
  for (let post = authors.length - 1; post >= 0; post--) {
    for (const user of followers[authors[post]]) if (timelines[user].length < INBOX) timelines[user].push(post);
  }
  return timelines;
}
