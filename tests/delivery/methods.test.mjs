import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { range } from "../support/index.mjs";
import { never, startHttp, startSmtp } from "./receivers.mjs";
import * as support from "./support.mjs";

const { assertRow, complaint, deliver, notify, outcome, secretOf, setAddresses, startSender } = support;

const plugin = (step) => `return { methods = { chat = { step = function(attempt) ${step} end } } }`;
const startChat = (t, step) =>
  startSender(t, ["./chat.lua"], { methods: ["chat"], files: { "chat.lua": plugin(step) } });

test("a dead endpoint fills only its own method's places, and does not hold up a stop", async (t) => {
  const [hook, smtp] = [await startHttp(t, never), await startSmtp(t)];
  const server = await startSender(t, [
    ["webhook", { url: hook.url, secret: secretOf("a"), concurrency: 2, timeout: "100s" }],
    ["email", { url: smtp.url, from: "news@app.example" }],
  ]);
  const users = range(6, (i) => `u${i}`);
  for (const user of users) await setAddresses(server, user, { email: `${user}@example.com` });
  for (const user of users) await notify(server, user);

  await Promise.all([hook.next(), hook.next(), ...users.map(() => smtp.next())]);
  assert.equal(hook.all.length, 2);
  await server.stop();
});

test("the guide's method works as printed", async (t) => {
  const [, source] = readFileSync(new URL("../../docs/delivery.md", import.meta.url), "utf8").match(
    /```lua\n(local[^`]+)/,
  );
  const chat = await startHttp(t);
  const options = { methods: ["chat"], files: { "chat.lua": source } };
  const server = await startSender(t, [["./chat.lua", { url: chat.url }]], options);
  assertRow(await deliver(server, "bob"), "sent");
  assert.equal((await chat.next()).body, '{"text":"Hello"}');
});

test("the step after a reload runs in the new script, with the old one's state", async (t) => {
  const chat = await startHttp(t, async () => {
    server.write("chat.lua", plugin(`return { status = "failed", detail = attempt.state .. attempt.response.body }`));
    await server.post("/admin/reload");
    return { body: " and heard" };
  });
  const server = await startChat(t, `return { http = { url = "${chat.url}", method = "GET" }, state = "kept" }`);
  assertRow(await deliver(server, "bob"), "failed", /kept and heard/);
  assert.equal((await chat.next()).method, "GET");
});

test("a long reply is cut, and one that is not UTF-8 is mended", async (t) => {
  const chat = await startHttp(t, ({ body }) => ({
    body: body === "long" ? "x".repeat(1 << 20) : Buffer.of(97, 255, 0),
  }));
  const server = await startChat(
    t,
    `local response = attempt.response
     if response then return { status = "failed", detail = response.status .. " " .. utf8.len(response.body) } end
     return { http = { url = "${chat.url}", body = attempt.message.subject } }`,
  );
  assertRow(await deliver(server, "bob", { title: "long" }), "failed", /200 65536$/);
  assertRow(await deliver(server, "bob", { title: "binary" }), "failed", /200 3$/);
});

test("a throw or a bad answer is logged and retried, and sends nothing", async (t) => {
  const [chat, smtp] = [await startHttp(t), await startSmtp(t)];
  const mail = `url = "${smtp.url}", tls = false, from = "a@example.com"`;
  const faults = [
    [`error("for the operator")`, /chat.lua:\d+: for the operator/],
    ["while true do end", /script_time/],
    ["return {}", /exactly one of http, smtp and status/],
    [`return { status = "snet" }`, /status has an unknown value/],
    [`return { http = { url = "file:///nowhere" } }`, /http.url must begin with http/],
    [`return { http = { url = "${chat.url}", headers = { a = "b\\r\\nc: d" } } }`, /http.headers.a must be one line/],
    [`return { smtp = { ${mail}, to = "b@example.com>\\r\\nNOOP" } }`, /smtp.to must be a bare address/],
  ];
  const server = await startChat(t, "");

  for (const [step, logged] of faults) {
    server.write("chat.lua", plugin(step));
    await server.post("/admin/reload");
    assertRow(await deliver(server, "bob"), "scheduled", /plugin failed; see the server's log$/);
    await server.waitForLog(logged);
  }
  assert.deepEqual([chat.all, smtp.all], [[], []]);
});

test("a method that never stops asking is cut off", async (t) => {
  const chat = await startHttp(t);
  const server = await startChat(t, `return { http = { url = "${chat.url}" } }`);
  assertRow(await outcome(server, await notify(server, "bob")), "scheduled", /too many requests/);
});

test("the signing helpers take any bytes", async (t) => {
  const server = await startChat(
    t,
    `local digest = freshet.hmac_sha256(freshet.base64_decode("AP8_", "url"), "a\\0b")
     local words = { freshet.base64_encode(digest), freshet.base64_encode(digest, "url"),
                     tostring(freshet.base64_decode("AP8_")) }
     return { status = "failed", detail = table.concat(words, " ") }`,
  );
  const digest = createHmac("sha256", Buffer.of(0, 255, 63))
    .update("a\0b")
    .digest();
  const { status_detail } = await deliver(server, "bob");
  assert.equal(status_detail, `${digest.toString("base64")} ${digest.toString("base64url")} nil`);
});

test("a wrong declaration refuses the load", async (t) => {
  const refusal = (methods, plugins = ["./a.lua"]) =>
    complaint(t, plugins, { "a.lua": `return { methods = { ${methods} } }` });
  assert.match(await refusal("chat = {}"), /methods.chat.step is required/);
  assert.match(await refusal("chat = { step = print, concurrency = 0 }"), /concurrency must be at least 1/);
  assert.match(await refusal("chat = { step = print, concurrency = function() return 999 end }"), /at most 256/);
  assert.match(await refusal("in_app = { step = print }"), /already declared by freshet itself/);
  assert.match(await refusal("chat = { step = print }", ["./a.lua", "./a.lua"]), /already declared by .*a.lua/);
});
