// Starts the programs other than freshet, and keeps servers and the load generator on different CPUs.
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { range } from "../support/fixtures.mjs";

const TOOLS = process.env.FRESHET_BENCH_TOOLS ?? fileURLToPath(new URL("../../build/tests/bench", import.meta.url));

export const tool = (name) => join(TOOLS, name);

const statusField = (pid, name) => readFileSync(`/proc/${pid}/status`, "utf8").match(`${name}:\\s*(\\S+)`)[1];

export const residentBytes = (pid) => Number(statusField(pid, "VmRSS")) * 1024;

/** What the threads that are alive have used, to the nanosecond. */
export const cpuSeconds = (pid) =>
  readdirSync(`/proc/${pid}/task`)
    .map((thread) => parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8")) / 1e9)
    .reduce((sum, seconds) => sum + seconds);

function divideCores() {
  const allowed = statusField("self", "Cpus_allowed_list")
    .split(",")
    .map((span) => span.split("-").map(Number))
    .flatMap(([first, last = first]) => range(last - first + 1, (i) => first + i));
  return allowed.length < 2 ? null : { generator: String(allowed.pop()), server: allowed.join(",") };
}

export const CORES = divideCores();

/** A program and its arguments, to run on these CPUs or, with none, on any. */
export const onCores = (cores, program, args) =>
  cores ? ["taskset", ["--cpu-list", cores, program, ...args]] : [program, args];

export function pinServer(pid) {
  if (CORES) execFileSync("taskset", ["--all-tasks", "--pid", "--cpu-list", CORES.server, String(pid)]);
}

/** Starts a server that ends with the scenario, and resolves once its output matches `ready`. */
export async function startProgram(bench, program, args, ready) {
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "inherit"] });
  const closed = once(child, "close");
  bench.after(() => child.kill("SIGKILL") && closed);

  let output = "";
  const match = await new Promise((resolve, reject) => {
    child.stdout.on("data", (text) => ready.test((output += text)) && resolve(output.match(ready)));
    closed.then(() => reject(new Error(`${program} ended:\n${output}`)), reject);
  });
  pinServer(child.pid);
  return { pid: child.pid, match };
}

/** Runs load.c with these as its options, and resolves to its figures. */
export async function generateLoad(options) {
  const args = Object.entries(options)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `--${name.replace(/[A-Z]/g, "-$&").toLowerCase()}${value === true ? "" : `=${value}`}`);
  const { stdout } = await promisify(execFile)(...onCores(CORES?.generator, tool("load"), args)).catch((error) => {
    throw new Error(error.stderr || error.message);
  });
  return JSON.parse(stdout);
}
