// What a scenario works with: the options, the data set, scratch files, and ways to measure.
//
// A contender is a set of options for load.c, and perhaps a `check` to run after each of its runs.
import { cpSync, lstatSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { removeFolder } from "../support/process.mjs";
import { generateLoad, startProgram, tool } from "./programs.mjs";
import { median } from "./report.mjs";

const SAMPLE = 200;

const medians = (runs) =>
  Object.fromEntries(Object.keys(runs[0]).map((key) => [key, median(runs.map((run) => run[key]))]));

export class Bench {
  #cleanups = [];
  #files = 0;

  constructor(options, scratch, report) {
    Object.assign(this, { options, scratch, report });
  }

  /** The readers whose pages are inspected. */
  get sample() {
    return this.readers.slice(0, SAMPLE);
  }

  /** Runs when the scenario ends. With `diagnostic`, this lets the harness take a Bench for a test. */
  after(cleanup) {
    this.#cleanups.push(cleanup);
  }

  diagnostic() {} // release() throws the same error

  async release() {
    const errors = [];
    while (this.#cleanups.length > 0) {
      await Promise.resolve()
        .then(this.#cleanups.pop())
        .catch((error) => errors.push(error));
    }
    if (errors.length > 0) throw errors[0];
  }

  path(name) {
    return join(this.scratch, `${this.#files++}-${name}`);
  }

  write(name, text) {
    const path = this.path(name);
    writeFileSync(path, text);
    return path;
  }

  requests(list) {
    return this.write("requests", list.map((request) => `${Buffer.byteLength(request)}\n${request}`).join(""));
  }

  /** The path for a data folder that goes when the scenario ends. */
  newData() {
    const data = this.path("data");
    this.after(() => removeFolder(data));
    return data;
  }

  /** For a second server, or one that writes. */
  copyOfData() {
    const data = this.newData();
    cpSync(this.dataset.data, data, { recursive: true, filter: (path) => !lstatSync(path).isSocket() });
    return data;
  }

  /** A contender that sends the requests of `like` to a "socket" or "evhttp" that only repeats `reply`. */
  async bare(kind, reply, like) {
    const { pid, match } = await startProgram(this, tool("bare"), [kind, this.write("reply", reply)], /port=(\d+)\n/);
    return { ...like, pid, port: match[1], auth: undefined, check: undefined };
  }

  /** Sends each of the contender's requests once. */
  async once({ check, ...contender }, options) {
    const figures = await generateLoad({ connections: this.options.connections, ...contender, ...options });
    await check?.();
    return figures;
  }

  /** Runs the contenders in turn, round after round, then prints and returns the medians of their figures. */
  async compare(title, contenders, options) {
    const { rounds, seconds } = this.options;
    const entries = Object.entries(contenders).map(([name, contender]) => ({ name, contender, runs: [] }));

    for (let round = 0; round < rounds; round++) {
      for (const { contender, runs } of round % 2 === 0 ? entries : [...entries].reverse()) {
        runs.push(await this.once(contender, { seconds, seed: round, ...options }));
      }
    }
    const results = Object.fromEntries(entries.map(({ name, runs }) => [name, medians(runs)]));
    this.report.table(title, results);
    return results;
  }
}
