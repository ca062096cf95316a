// Runs the scenarios of ./scenarios, each with servers of its own, on one shared data set.
import { cpus } from "node:os";
import { makeFolder, removeFolder } from "../support/process.mjs";
import { Bench } from "./bench.mjs";
import { openDataset } from "./dataset.mjs";
import { readOptions } from "./options.mjs";
import { findPeer } from "./peer.mjs";
import { CORES } from "./programs.mjs";
import { number, Report } from "./report.mjs";

const SCENARIOS = [
  "tcp",
  "http",
  "enriched",
  "likes",
  "hook",
  "pull",
  "cold",
  "posts",
  "search",
  "live",
  "queue",
  "waiting",
  "broadcast",
  "import",
  "startup",
];

const options = readOptions(process.argv.slice(2), SCENARIOS);
const scratch = makeFolder();
const report = new Report();
const bench = new Bench(options, scratch, report);

for (const signal of ["SIGINT", "SIGTERM"]) {
  process.once(signal, () => bench.release().finally(() => process.exit(1)));
}
process.on("exit", () => removeFolder(scratch));

/** A failure costs the exit status, but not the scenarios after it. */
async function attempt(name, work) {
  try {
    await work().finally(() => bench.release());
    return true;
  } catch (error) {
    report.failure(name, error);
    return false;
  }
}

const ready = await attempt("set-up", async () => {
  bench.peer = findPeer();
  const placement = CORES ? `servers on CPU ${CORES.server}, load on CPU ${CORES.generator}` : "nothing pinned";
  console.log(`${cpus()[0]?.model}, ${cpus().length} CPUs (${placement}); ${bench.peer.title}`);

  const { graph, users, follows, posts, readers } = (bench.dataset = await openDataset(bench));
  bench.readers = readers.slice(0, options.readers);
  console.log(
    `${graph}: ${number(users)} users, ${number(follows)} follows, ${number(posts)} posts, ` +
      `${number(bench.readers.length)} readers with a full page`,
  );
  const { rounds, seconds, connections } = options;
  console.log(`Medians of ${rounds} alternating runs of ${seconds} s, with ${connections} connections`);
});

for (const name of ready ? options.only : []) {
  await attempt(name, async () => (await import(`./scenarios/${name}.mjs`)).default(bench));
}
report.summarize();
process.exitCode = report.failures.length > 0 ? 1 : 0;
