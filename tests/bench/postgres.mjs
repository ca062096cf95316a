// PostgreSQL as a contender: a cluster of its own in a temporary folder, driven by pgbench.
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, readdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { SECRET } from "../support/index.mjs";
import { makeFolder, removeFolder } from "../support/process.mjs";
import { freePort } from "./peer.mjs";
import { CORES, onCores } from "./programs.mjs";

const DEBIAN_VERSIONS = "/usr/lib/postgresql";

// Every commit waits for the disk, as freshet's do. The rest keeps the table in memory and checkpoints away.
const SETTINGS = {
  fsync: "on",
  synchronous_commit: "on",
  shared_buffers: "1GB",
  max_wal_size: "8GB",
  checkpoint_timeout: "30min",
  wal_level: "minimal",
  max_wal_senders: 0,
  random_page_cost: 1.1,
  jit: "off",
  listen_addresses: "127.0.0.1",
  unix_socket_directories: "",
};

function findPrograms() {
  const versions = existsSync(DEBIAN_VERSIONS) ? readdirSync(DEBIAN_VERSIONS).sort((a, b) => b - a) : [];
  const folders = [...versions.map((name) => join(DEBIAN_VERSIONS, name, "bin")), ...process.env.PATH.split(delimiter)];
  const folder = folders.find((each) => existsSync(join(each, "initdb")));
  if (folder === undefined) throw new Error("PostgreSQL's initdb is not on PATH");
  return (name) => join(folder, name);
}

/** PostgreSQL refuses to run as root. */
function ownerOfCluster() {
  if (process.getuid() !== 0) return { uid: process.getuid(), gid: process.getgid() };
  const id = (flag) => Number(execFileSync("id", [flag, "nobody"]));
  return { uid: id("-u"), gid: id("-g") };
}

export async function startPostgres(bench) {
  const program = findPrograms();
  const owner = ownerOfCluster();
  const folder = makeFolder();
  bench.after(() => removeFolder(folder));
  chownSync(folder, owner.uid, owner.gid);
  writeFileSync(join(folder, "password"), SECRET, { mode: 0o644 });

  const port = await freePort();
  const env = { PATH: process.env.PATH, LC_ALL: "C" };
  const asOwner = { ...(process.getuid() === 0 && owner), env, cwd: folder };
  const cluster = "-D data -U bench -A scram-sha-256 --pwfile password -E UTF8 --no-sync".split(" ");
  execFileSync(program("initdb"), cluster, asOwner);

  const settings = Object.entries({ ...SETTINGS, port, max_connections: bench.options.connections + 20 });
  const args = ["-D", "data", ...settings.map(([name, value]) => `--${name}=${value}`)];
  const child = spawn(...onCores(CORES?.server, program("postgres"), args), {
    ...asOwner,
    stdio: ["ignore", "ignore", "pipe"],
  });
  const closed = once(child, "close");
  bench.after(() => child.kill("SIGQUIT") && closed);
  await new Promise((resolve, reject) => {
    let log = "";
    child.stderr.on("data", (text) => /ready to accept connections/.test((log += text)) && resolve());
    closed.then(() => reject(new Error(`postgres ended:\n${log}`)), reject);
  });

  const login = { PGHOST: "127.0.0.1", PGPORT: port, PGUSER: "bench", PGPASSWORD: SECRET, PGDATABASE: "postgres" };
  const run = async (name, words) =>
    (await promisify(execFile)(...onCores(CORES?.generator, program(name), words), { env: { ...env, ...login } }))
      .stdout;
  const query = async (...statements) =>
    (await run("psql", ["-XAtq", "-v", "ON_ERROR_STOP=1", ...statements.flatMap((sql) => ["-c", sql])])).trim();

  return {
    title: `PostgreSQL ${(await query("SHOW server_version")).split(" ")[0]}`,
    query,

    /** Resolves to the script's runs a second, with prepared statements and not counting the time to connect. */
    async rate(script, clients, ...limit) {
      const words = ["-n", "-M", "prepared", "-c", clients, "-f", bench.write("pgbench.sql", script), ...limit];
      return Number((await run("pgbench", words.map(String))).match(/tps = ([\d.]+) \(without initial/)[1]);
    },
  };
}
