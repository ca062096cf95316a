// A real server on free loopback ports, in a folder of its own, for the length of one test.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { Agent } from "node:http";
import { dirname, join } from "node:path";
import getstream from "getstream";
import Redis from "ioredis";
import { Api } from "./api.mjs";
import { toLua } from "./lua.mjs";
import { makeFolder, Process, removeFolder, runCli } from "./process.mjs";
import { RawSocket } from "./socket.mjs";
import { KEY, SECRET } from "./tokens.mjs";

const READY = /^freshet: ready http=127\.0\.0\.1:(\d+) tcp=127\.0\.0\.1:(\d+)\n/m;

// The Stream client would otherwise send even loopback requests to a proxy named in the environment.
process.env.no_proxy = process.env.npm_config_no_proxy = "*";

class Server extends Api {
  folder = makeFolder();
  data = join(this.folder, "data");
  #options = {};
  #running = false;
  #closers = [];

  constructor() {
    super({}, SECRET);
  }

  get httpPort() {
    return this.endpoint.httpPort;
  }

  get url() {
    return `http://127.0.0.1:${this.httpPort}`;
  }

  /** What the latest process has logged. */
  get log() {
    return this.process.stderr;
  }

  waitForLog(pattern) {
    return this.process.waitFor("stderr", pattern);
  }

  /** Writes a file beside the configuration, and returns its path. */
  write(name, text) {
    const path = join(this.folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
    return path;
  }

  writeConfig(config) {
    this.configPath = this.write("freshet.lua", typeof config === "string" ? config : `return ${toLua(config)}\n`);
  }

  /** Takes startServer's options. Those left out stay as they were. */
  async start({ config, files = {}, ...options } = {}) {
    const { args = [], ...processOptions } = Object.assign(this.#options, options);
    for (const [name, text] of Object.entries(files)) this.write(name, text);
    if (config !== undefined) this.writeConfig(config);

    const listen = ["--http", "127.0.0.1:0", "--tcp", "127.0.0.1:0"];
    const configure = this.configPath ? ["--config", this.configPath] : [];
    const command = ["serve", "--data", this.data, ...listen, ...configure, ...args];
    this.process = new Process(command, { cwd: this.folder, ...processOptions });
    const [, httpPort, tcpPort] = await this.process.waitFor("stdout", READY);
    this.#running = true;
    this.tcpPort = Number(tcpPort);
    Object.assign(this.endpoint, { httpPort: Number(httpPort), agent: new Agent({ keepAlive: true }) });
  }

  /** SIGTERM, which must end in exit status 0. */
  async stop(signal = "SIGTERM") {
    const { code, signal: fatal } = await this.#end(signal);
    assert.equal(code, 0, `freshet ended with ${fatal ?? code}:\n${this.log}`);
  }

  async kill() {
    const { code, signal } = await this.#end("SIGKILL");
    assert.equal(signal, "SIGKILL", `freshet had already ended with ${signal ?? code}:\n${this.log}`);
  }

  /** The ports change, so Stream and Redis clients must be made again. */
  async restart(options) {
    await this.stop();
    await this.start(options);
  }

  /** Runs a subcommand on this server's data folder. */
  cli(args, options) {
    return runCli([...args, "--data", this.data], { cwd: this.folder, env: this.#options.env, ...options });
  }

  /** The official client, with every address that it knows pointed at this server. */
  stream(secretOrToken = SECRET, key = KEY) {
    const services = ["api", "analytics", "personalization"];
    const client = getstream.connect(key, secretOrToken, "1", {
      urlOverride: Object.fromEntries(services.map((name) => [name, `${this.url}/${name}/`])),
      fayeUrl: `${this.url}/faye`,
      timeout: 60_000,
    });
    this.#closers.push(() => client.nodeOptions.httpAgent.destroy());
    return client;
  }

  /** An ioredis client that never reconnects. Its added `json(...words)` parses the reply to a command. */
  redis(options) {
    const address = { host: "127.0.0.1", port: this.tcpPort };
    const client = new Redis({ password: SECRET, retryStrategy: null, ...options, ...address });
    client.on("error", () => {}); // the commands that it fails reject too
    client.json = async (...words) =>
      JSON.parse(await client.call(...words.map((word) => (typeof word === "object" ? JSON.stringify(word) : word))));
    this.#closers.push(() => client.status !== "end" && client.disconnect());
    return client;
  }

  /** A RawSocket to the "http" or the "tcp" listener. */
  async socket(listener) {
    const socket = await RawSocket.open({ http: this.httpPort, tcp: this.tcpPort }[listener]);
    this.#closers.push(() => socket.close());
    return socket;
  }

  async dispose(t) {
    try {
      for (const close of this.#closers) close();
      if (this.#running) await this.stop();
    } catch (error) {
      t.diagnostic(error.message); // the runner shows only a test's first failure, and this is often its cause
      throw error;
    } finally {
      removeFolder(this.folder);
    }
  }

  async #end(signal) {
    this.#running = false;
    this.process.child.kill(signal);
    return this.process.result().finally(() => this.endpoint.agent.destroy());
  }
}

/**
 * Starts a server that stops with the test, and fails it on an unclean exit or a sanitizer's report.
 *   config    plain data or Lua text; the shipped configuration if left out
 *   files     name to text, written beside the configuration
 *   args      further arguments of `serve`
 *   env       variables to set, or with undefined to unset
 *   lifetime  milliseconds after which the process counts as hung
 */
export async function startServer(t, options) {
  const server = new Server();
  t.after(() => server.dispose(t));
  await server.start(options);
  return server;
}
