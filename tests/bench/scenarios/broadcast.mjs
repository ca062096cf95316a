// How long a post that notifies every follower waits for its acknowledgement, with ten followers and with very many.
// Each post goes to a server that is otherwise idle, on a fresh copy of the data.
import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { note, range } from "../../support/index.mjs";
import { importFollows } from "../freshet.mjs";
import { startQueue } from "../queue.mjs";
import { median, number } from "../report.mjs";

const WARMING = 20;

async function timeBroadcast(bench, original, author) {
  const data = bench.newData();
  cpSync(original, data, { recursive: true });
  execFileSync("sync", ["--file-system", data]);
  const server = await startQueue(bench, data);
  const client = server.redis();
  const post = (verb, object) => client.json("FEED.ADD", `user:${author}`, note(object, { actor: author, verb }));
  for (let i = 0; i < WARMING; i++) await post("post", `note:${i}`);

  const start = performance.now();
  await post("announce", "item:1");
  const time = performance.now() - start;
  while ((await server.get("notifications/", { status: "sent", limit: 1 })).results.length === 0) await setTimeout(5);
  await bench.release();
  return time;
}

export default async function (bench) {
  const { report, options } = bench;
  const audiences = { few: 10, many: options.quick ? 50_000 : 1_000_000 };
  const edges = Object.entries(audiences).map(([author, count]) => range(count, (i) => `f${i}\t${author}\n`).join(""));
  const data = bench.path("followers");
  await importFollows(bench, bench.write("followers.tsv", edges.join("")), data);

  const times = { few: [], many: [] };
  for (let round = 0; round < 3 * options.rounds; round++) {
    for (const author of Object.keys(times)) times[author].push(await timeBroadcast(bench, data, author));
  }
  report.heading(`Acknowledging a broadcast, median of ${times.few.length}`);
  for (const [author, count] of Object.entries(audiences)) {
    report.fact(`${number(count)} followers`, `${number(median(times[author]), 2)} ms`);
  }
  report.target("broadcast, many followers against ten", median(times.many) / median(times.few), { atMost: 1.5 });
}
