// Runs the freshet executable.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { KEY, SECRET } from "./tokens.mjs";

const BINARY = process.env.FRESHET_BINARY ?? fileURLToPath(new URL("../../build/freshet", import.meta.url));
const FAULT_REPORT = /Sanitizer|runtime error:|(CRITICAL|WARNING) \*\*/;

export const makeFolder = () => mkdtempSync(join(tmpdir(), "freshet-test-"));
export const removeFolder = (folder) => rmSync(folder, { recursive: true, force: true });

export function temporaryFolder(t) {
  const folder = makeFolder();
  t.after(() => removeFolder(folder));
  return folder;
}

export class Process {
  stdout = "";
  stderr = "";

  /** An `env` value of undefined unsets the variable. `lifetime` (ms) turns a hang into a failure. */
  constructor(args, { env, cwd, input, lifetime = 120_000 } = {}) {
    this.child = spawn(BINARY, args, {
      cwd,
      env: { ...process.env, FRESHET_KEY: KEY, FRESHET_SECRET: SECRET, ...env },
      timeout: lifetime,
      killSignal: "SIGKILL",
    });
    for (const name of ["stdout", "stderr"]) {
      this.child[name].setEncoding("utf8").on("data", (text) => (this[name] += text));
    }
    this.child.stdin.on("error", () => {}).end(input); // it may exit without reading
    this.closed = once(this.child, "close");
  }

  /** Resolves to the match once the output has one. */
  async waitFor(name, pattern) {
    while (!pattern.test(this[name])) {
      const ended = await Promise.race([once(this.child[name], "data").then(() => false), this.closed]);
      assert.ok(!ended || pattern.test(this[name]), `freshet ended before printing ${pattern}:\n${this.stderr}`);
    }
    return this[name].match(pattern);
  }

  async result() {
    const [code, signal] = await this.closed;
    assert.ok(!FAULT_REPORT.test(this.stderr), `freshet reported a fault:\n${this.stderr}`);
    return { code, signal, stdout: this.stdout, stderr: this.stderr };
  }
}

/** Runs a subcommand to its end, with { env, cwd, input }, and resolves to { code, stdout, stderr }. */
export async function runCli(args, options) {
  const { signal, ...result } = await new Process(args, options).result();
  assert.equal(signal, null, `freshet died of ${signal}:\n${result.stderr}`);
  return result;
}
