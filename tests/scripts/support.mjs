// What the tests of scripts, plugins and examples share.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { FEEDS, note, runCli, startServer, temporaryFolder, userToken } from "../support/index.mjs";
import { toLua } from "../support/lua.mjs";

export const repositoryPath = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** A script file whose body fills in the table `script`. Its first line is the file's first. */
export const scriptOf = (body) => `local script = {} ${body}\nreturn script\n`;

/** The usual groups and a public `tag`, plus whatever `config` has. No slow machine reaches the budget. */
export const configWith = ({ feeds, ...config } = {}) => ({
  feeds: { ...FEEDS, tag: { read: "any" }, ...feeds },
  script_time: "30s",
  ...config,
});

export const startWith = (t, config) => startServer(t, { config: configWith(config) });

/** A server that runs one script, rule.lua. */
export const startRule = (t, body, config, files) =>
  startServer(t, {
    config: configWith({ scripts: ["./rule.lua"], ...config }),
    files: { "rule.lua": scriptOf(body), ...files },
  });

/** The same, for a script that is meant to run out of time. */
export const startRunaway = (t, body) => startRule(t, body, { script_time: "100ms" });

export const startExample = (t, name, env, args = []) =>
  startServer(t, { args: ["--config", repositoryPath(`conf/examples/${name}/freshet.lua`), ...args], env });

/** What `serve` says as it refuses to start with this configuration. */
export async function startupError(t, config) {
  const folder = temporaryFolder(t);
  writeFileSync(join(folder, "freshet.lua"), `return ${toLua(configWith(config))}`);
  const listen = ["--http", "127.0.0.1:0", "--tcp", "127.0.0.1:0"];
  const { code, stderr } = await runCli(["serve", "--config", "freshet.lua", ...listen], { cwd: folder });
  assert.equal(code, 1, stderr);
  return stderr;
}

export const asUser = (server, user, claims) => server.as(userToken(user, claims));

/** Adds a note to its author's own feed. */
export const post = (server, author, object, fields) =>
  server.add(`user:${author}`, note(object, { actor: `SU:${author}`, ...fields }));

export const patch = (server, { id }, set, unset) => server.post("activity/", { id, set, unset });

export const lookUp = async (server, ...activities) =>
  (await server.get("activities/", { ids: activities.map(({ id }) => id).join() })).results;

/** The calls and failures of one hook of the script with this name. */
export async function hookReport(server, script, hook) {
  return (await server.status()).scripts.find(({ name }) => name === script).hooks[hook];
}

/** How many of the calls ended with each status, where any success counts as 200. */
export async function statusCounts(calls) {
  const counts = {};
  for (const { reason } of await Promise.allSettled(calls)) {
    const status = reason === undefined ? 200 : reason.response.status;
    counts[status] = (counts[status] ?? 0) + 1;
  }
  return counts;
}

/** Makes timeline:`${prefix}0` and onwards follow the target. */
export async function addFollowers(server, target, count, prefix = "fan") {
  for (let done = 0; done < count; done += 2500) {
    const length = Math.min(2500, count - done);
    await server.post(
      "follow_many/",
      Array.from({ length }, (_, i) => ({ source: `timeline:${prefix}${done + i}`, target })),
    );
  }
}

/** What a call adds to the server's counters. */
export async function costOf(server, call) {
  const counters = async () => {
    const { pushes, store_queries, rows_written, scripts } = await server.status();
    const hookCalls = scripts.flatMap(({ hooks }) => Object.values(hooks)).reduce((sum, { calls }) => sum + calls, 0);
    return { pushes, queries: store_queries, rows: rows_written, hookCalls };
  };
  const before = await counters();
  await call();
  return Object.fromEntries(Object.entries(await counters()).map(([name, count]) => [name, count - before[name]]));
}
