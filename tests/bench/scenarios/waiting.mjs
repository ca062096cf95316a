// With many notifications waiting: the CPU that an idle server uses, and how late one that falls due reaches the bell.
import { setTimeout } from "node:timers/promises";
import { cpuSeconds } from "../programs.mjs";
import { enqueuer, notification, startQueue, tomorrow } from "../queue.mjs";
import { median, number } from "../report.mjs";

const AT_ONCE = 50_000;
const PROBES = 21;

/** Includes the commit, and the read that finds it. */
async function lateness(server, user_id) {
  const due = Date.now() + 100;
  await server.post("notifications/", { ...notification(0, due), user_id });
  await setTimeout(due - Date.now());
  while ((await server.read(`notification:${user_id}`)).results.length === 0) await setTimeout(1);
  return Date.now() - due;
}

export default async function (bench) {
  const { report, options } = bench;
  const rows = options.quick ? AT_ONCE : 1_000_000;
  const server = await startQueue(bench);
  const adder = enqueuer(bench, server, AT_ONCE, tomorrow());
  for (let added = 0; added < rows; added += AT_ONCE) await bench.once(adder, { pipeline: options.pipeline });
  report.heading(`With ${number(rows)} notifications waiting`);

  await setTimeout(1000);
  const seconds = 5 * options.seconds;
  const before = cpuSeconds(server.pid);
  await setTimeout(1000 * seconds);
  report.target("idle CPU, in % of a core", (100 * (cpuSeconds(server.pid) - before)) / seconds, { atMost: 0.1 });

  const delays = [];
  while (delays.length < PROBES) delays.push(await lateness(server, `probe${delays.length}`));
  report.fact("from due until in the bell, median", `${number(median(delays))} ms`);
  report.target(`from due until in the bell, worst of ${PROBES}, in ms`, Math.max(...delays), { atMost: 50 });
}
