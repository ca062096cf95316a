// Loads the same follows and posts into freshet and the peer, or finds them loaded by an earlier --keep.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { range } from "../support/fixtures.mjs";
import { importFollows, startFreshet } from "./freshet.mjs";
import { startPeer } from "./peer.mjs";
import * as workload from "./workload.mjs";

// Posts are batched by author only within a window, so that they arrive roughly in order of time.
const WINDOW = 50_000;
const BATCH = 1000;
const CONNECTIONS = 32;
const IN_FLIGHT = 512;

async function forEachAtOnce(items, work) {
  let next = 0;
  const worker = async (lane) => {
    while (next < items.length) await work(items[next++], lane);
  };
  await Promise.all(range(IN_FLIGHT, worker));
}

function batchesOf(authors, start) {
  const byAuthor = new Map();
  const batches = [];
  for (let post = start; post < Math.min(start + WINDOW, authors.length); post++) {
    let batch = byAuthor.get(authors[post]);
    if (batch === undefined || batch.length === BATCH) {
      byAuthor.set(authors[post], (batch = []));
      batches.push(batch);
    }
    batch.push(post);
  }
  return batches;
}

/** Resolves to the id that freshet gave each post. */
async function loadFreshet(bench, { data, edges }, names, authors) {
  await importFollows(bench, edges, data);
  const server = await startFreshet(bench, { data, pinned: false });
  const clients = range(CONNECTIONS, () => server.redis());
  const ids = new Array(authors.length);

  for (let start = 0; start < authors.length; start += WINDOW) {
    await forEachAtOnce(batchesOf(authors, start), async (batch, lane) => {
      const author = names[authors[batch[0]]];
      const activities = batch.map((post) => workload.makePost(author, post));
      const reply = await clients[lane % CONNECTIONS].json("FEED.ADD", `user:${author}`, { activities });
      batch.forEach((post, i) => (ids[post] = reply.activities[i].id));
    });
  }
  return ids;
}

/** The peer holds each activity as a page shows it, under its number; a timeline is a sorted set of numbers. */
async function loadPeer(bench, { folder }, names, authors, ids, timelines) {
  const { client } = await startPeer(bench, folder);

  await forEachAtOnce(range(authors.length), (post) => {
    const author = names[authors[post]];
    const activity = workload.rendered(workload.makePost(author, post), ids[post], `user:${author}`);
    return client.set(post, JSON.stringify(activity));
  });
  await forEachAtOnce(range(names.length), (user) => {
    const members = timelines[user].flatMap((post) => [post, post]);
    return members.length > 0 && client.zadd(`timeline:${names[user]}`, members);
  });
  await client.save();
}

async function load(bench, paths) {
  const { options } = bench;
  const random = workload.randomFrom(options.seed);
  const graph = options.graph ? workload.readGraph(options.graph) : workload.generateGraph(options, random);
  const { names } = graph;
  const authors = range(options.posts, () => Math.floor(random() * names.length));
  const timelines = workload.timelinesOf(graph, authors);
  const readers = names.filter((_, user) => timelines[user].length >= workload.PAGE);
  if (readers.length === 0) throw new Error("no timeline has a full page; give more --posts");

  const lines = workload.edgeLines(graph);
  writeFileSync(paths.edges, lines.join(""));
  console.error("Loading freshet...");
  const ids = await loadFreshet(bench, paths, names, authors);
  console.error(`Loading ${bench.peer.title}...`);
  await loadPeer(bench, paths, names, authors, ids, timelines);
  return { users: names.length, follows: lines.length, readers: workload.shuffle(readers, random) };
}

/** Resolves to { folder, data, edges, graph, users, follows, posts, readers }; the readers are in random order. */
export async function openDataset(bench) {
  const { options } = bench;
  const folder = resolve(options.keep ?? bench.path("dataset"));
  const paths = { folder, data: join(folder, "freshet"), edges: join(folder, "edges.txt") };
  const manifest = join(folder, "dataset.json");
  const recipe = {
    peer: bench.peer.title,
    graph: options.graph ? basename(options.graph) : "Generated graph",
    ...Object.fromEntries(["users", "following", "posts", "seed"].map((name) => [name, options[name]])),
  };

  if (!existsSync(manifest)) {
    mkdirSync(folder, { recursive: true });
    if (readdirSync(folder).length > 0) throw new Error(`${folder} holds no finished data set, and is not empty`);
    writeFileSync(manifest, JSON.stringify({ recipe, ...(await load(bench, paths)) }));
  }
  const { recipe: kept, ...facts } = JSON.parse(readFileSync(manifest, "utf8"));
  const conflict = ["peer", ...options.given].find((name) => kept[name] !== recipe[name]);
  if (conflict) throw new Error(`${folder} was loaded with ${conflict} ${kept[conflict]}; --keep another folder`);
  return { ...paths, graph: kept.graph, posts: kept.posts, ...facts };
}
