import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import test from "node:test";
import { Validator } from "@seriousme/openapi-schema-validator";
import { runCli, startServer, UNKNOWN_ID } from "../support/index.mjs";

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const openapi = JSON.parse(read("docs/openapi.json"));
const operations = Object.entries(openapi.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({ path, method, ...operation })),
);

test("the references in docs/ are what the command table says; `make docs` writes them", async () => {
  assert.equal((await runCli(["reference", "openapi"])).stdout, read("docs/openapi.json"));
  assert.equal((await runCli(["reference", "commands"])).stdout, read("docs/commands.md"));
});

test("every command that the source names is in both references", () => {
  const source = readdirSync(new URL("../../core/api", import.meta.url)).map((name) => read(`core/api/${name}`));
  const names = [...source.join("").matchAll(/\.name = "(\w+\.\w+)",/g)].map(([, name]) => name);
  assert.ok(names.includes("feed.get"));
  for (const name of names) {
    assert.ok(operations.some(({ operationId }) => operationId === name), `${name} is not in openapi.json`);
    assert.ok(read("docs/commands.md").includes(`\n## ${name.toUpperCase()}\n`), `${name} is not in commands.md`);
  }
});

test("the description is valid OpenAPI 3.1", async () => {
  const validator = new Validator();
  assert.deepEqual(await validator.validate(structuredClone(openapi)), { valid: true });
  assert.equal(validator.version, "3.1");
  assert.equal(new Set(operations.map(({ operationId }) => operationId)).size, operations.length);
});

test("every described operation is routed, and closed to a caller with no token unless it says otherwise", async (t) => {
  const server = await startServer(t);
  const samples = { group: "user", target: "user:cy", source: "user:cy", activity: UNKNOWN_ID };
  const redis = server.redis({ password: undefined, enableReadyCheck: false });
  for (const { path, method, operationId, security } of operations) {
    const url = path.replace(/\{(\w+)\}/g, (_, name) => samples[name] ?? "x");
    const { status, text } = await server.as(null).request(method.toUpperCase(), url);
    if (security) assert.doesNotMatch(text, /there is nothing at|does not take this method/, operationId);
    else assert.equal(status, 401, `${operationId}: ${text}`);
    await assert.rejects(redis.call(operationId.split(".", 2).join(".")), /NOAUTH/);
  }
});
