import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { toLua } from "../support/lua.mjs";
import { runCli, startServer, temporaryFolder } from "../support/index.mjs";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

const POLL_MS = 5;

export const secretOf = (text) => `whsec_${Buffer.from(text.padEnd(24, ".")).toString("base64")}`;

const reasonsFor = (methods) => ({
  news: {
    subject: "{{title}}",
    text: "{{body}}",
    html: "<p>{{body}}</p>",
    methods: Object.fromEntries(methods.map((name) => [name, {}])),
  },
});

export const configWith = (plugins) => ({ scripts: ["./reasons.lua"], plugins });

/** A server whose reason "news" goes by `methods`, which by default are named as the plugins are. */
export function startSender(t, plugins, { methods = plugins.map(([name]) => name), files, ...options } = {}) {
  const reasons = `return ${toLua({ reasons: reasonsFor(methods) })}`;
  return startServer(t, { config: configWith(plugins), files: { "reasons.lua": reasons, ...files }, ...options });
}

export const setAddresses = (server, user, body) => server.call("PUT", `user/${user}/addresses/`, { body });

/** Resolves to the first row that it makes. */
export async function notify(server, user, { title = "Hello", body = "Some news", ...fields } = {}) {
  const notification = { user_id: user, reason: "news", additional_attributes: { title, body }, ...fields };
  return (await server.post("notifications/", notification)).results[0];
}

/** The row once this many attempts have ended. */
export async function outcome(server, { id, user_id }, attempts = 1) {
  for (;;) {
    const row = (await server.get("notifications/", { user_id, limit: 100 })).results.find((each) => each.id === id);
    if (row.status !== "sending" && (row.status !== "scheduled" || row.attempts >= attempts)) return row;
    await setTimeout(POLL_MS);
  }
}

export const deliver = async (server, user, fields) => outcome(server, await notify(server, user, fields));

export function assertRow(row, status, detail) {
  assert.equal(row.status, status, JSON.stringify(row));
  if (detail) assert.match(row.status_detail, detail);
}

export async function assertNowhere(server, secret) {
  const shown = [server.log, await server.status(), await server.get("notifications/")];
  assert.ok(!JSON.stringify(shown).includes(secret), `${secret} was shown`);
}

/** What `freshet check` says in refusing these plugins. */
export async function complaint(t, plugins, files = {}) {
  const folder = temporaryFolder(t);
  for (const [name, text] of Object.entries({ ...files, "freshet.lua": `return ${toLua({ plugins })}` })) {
    writeFileSync(join(folder, name), text);
  }
  const { code, stdout, stderr } = await runCli(["check", "--config", join(folder, "freshet.lua")], { cwd: folder });
  assert.equal(code, 1, stdout);
  return stdout + stderr;
}
