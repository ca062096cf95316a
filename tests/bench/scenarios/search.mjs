// Posting must not slow down as more search terms are followed. Every post matches two terms on both servers.
import assert from "node:assert/strict";
import { range } from "../../support/index.mjs";
import { importFollows, startFreshet, tcpPosts } from "../freshet.mjs";
import { number } from "../report.mjs";

const FEW = 100;
const MANY = 100_000;
const CONFIG = { feeds: { search: { read: "any" } }, plugins: ["search_terms"] };

const term = (index) => `term${index}`;

async function postsAgainst(bench, terms) {
  const data = bench.newData();
  const edges = bench.write("terms.txt", range(terms, (i) => `timeline:${i} search:${term(i)}\n`).join(""));
  await importFollows(bench, edges, data, CONFIG);

  const server = await startFreshet(bench, { data, config: CONFIG });
  const check = async () => assert.notDeepEqual(await server.objects("timeline:0"), [], "no post matched a term");
  return { ...tcpPosts(bench, server, (i) => `${term(0)} ${term(1 + (i % (FEW - 1)))} `), check };
}

export default async function (bench) {
  const [few, many] = [FEW, MANY].map((terms) => `${number(terms)} followed terms`);
  const results = await bench.compare("Durable post, matched against search terms", {
    [few]: await postsAgainst(bench, FEW),
    [many]: await postsAgainst(bench, MANY),
  });
  const cost = Math.max(results[many].cpu / results[few].cpu, results[few].rate / results[many].rate);
  bench.report.target(`Post against ${many}, CPU or time over that against ${FEW}`, cost, { atMost: 2 });
}
