import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Webhook } from "standardwebhooks";
import { makeCertificate, never, startHttp } from "./receivers.mjs";
import * as support from "./support.mjs";

const { assertNowhere, assertRow, complaint, configWith, deliver, notify, outcome, secretOf, startSender } = support;

const SECRET = secretOf("current");
const webhook = (url, options) => [["webhook", { url, secret: SECRET, ...options }]];
const verified = ({ body, headers }, secret = SECRET) => new Webhook(secret).verify(body, headers);

test("a webhook carries its row, signed as Standard Webhooks", async (t) => {
  const hook = await startHttp(t, () => ({ status: 204 }));
  const server = await startSender(t, webhook(`${hook.url}/in?a=b`));
  await support.setAddresses(server, "bob", { email: "bob@example.com" });
  const row = await deliver(server, "bob", { title: 'Zoë said "こんにちは" 🌊' });
  const request = await hook.next();
  const event = verified(request);

  assertRow(row, "sent");
  assert.deepEqual([request.method, request.url], ["POST", "/in?a=b"]);
  assert.equal(request.headers["content-type"], "application/json");
  assert.deepEqual([event.type, event.subject], ["notification.news", 'Zoë said "こんにちは" 🌊']);
  assert.deepEqual(Object.keys(event.data), Object.keys(row));
  assert.deepEqual([event.data.id, event.data.additional_attributes], [row.id, row.additional_attributes]);
  assert.doesNotMatch(request.body, /bob@example/);
  assert.throws(() => verified(request, secretOf("another")), /No matching signature/);
});

test("during a rotation either secret verifies", async (t) => {
  const hook = await startHttp(t);
  const server = await startSender(t, webhook(hook.url, { secret: [SECRET, secretOf("next")] }));
  await notify(server, "bob");
  const request = await hook.next();
  assert.deepEqual(verified(request), verified(request, secretOf("next")));
});

test("a retry has the same id", async (t) => {
  const hook = await startHttp(t, () => ({ status: hook.all.length === 1 ? 500 : 200 }));
  const server = await startSender(t, webhook(hook.url));
  assertRow(await outcome(server, await notify(server, "bob"), 2), "sent");
  assert.equal(hook.all.length, 2);
  assert.equal(hook.all[0].headers["webhook-id"], hook.all[1].headers["webhook-id"]);
});

test("only 2xx is success, 410 is final, and a redirect is not followed", async (t) => {
  const elsewhere = await startHttp(t);
  const hook = await startHttp(t, (request) => ({
    status: Number(verified(request).subject),
    headers: { location: elsewhere.url },
  }));
  const server = await startSender(t, webhook(hook.url));

  for (const title of ["307", "404", "500"])
    assertRow(await deliver(server, "bob", { title }), "scheduled", RegExp(title));
  assertRow(await deliver(server, "bob", { title: "410" }), "failed", /410/);
  assertRow(await deliver(server, "bob", { title: "202" }), "sent");
  assert.deepEqual(elsewhere.all, []);
});

test("Retry-After puts the retry off, as seconds or as a date", async (t) => {
  const hook = await startHttp(t, (request) => ({
    status: 429,
    headers: { "retry-after": verified(request).subject },
  }));
  const server = await startSender(t, webhook(hook.url));
  const putOff = [];
  for (const title of ["7200", new Date(Date.now() + 7_200_000).toUTCString()]) {
    putOff.push(await deliver(server, "bob", { title }));
  }

  // By the second retry of a later message, an ordinary first retry of these would have come.
  await outcome(server, await notify(server, "bob", { title: "0" }), 3);
  for (const row of putOff) assert.equal((await outcome(server, row)).attempts, 1);
});

test("a silent endpoint times out, and its address and secret are shown nowhere", async (t) => {
  const hook = await startHttp(t, never);
  const server = await startSender(t, webhook(`${hook.url}/private-path`, { timeout: "50ms" }));
  assertRow(await deliver(server, "bob"), "scheduled", /Timeout/);
  await assertNowhere(server, "private-path");
  await assertNowhere(server, SECRET.slice(6));
});

test("one connection serves message after message, and a proxy in the environment is ignored", async (t) => {
  const [hook, proxy] = [await startHttp(t), await startHttp(t)];
  const env = { http_proxy: proxy.url, all_proxy: proxy.url, no_proxy: undefined, NO_PROXY: undefined };
  const server = await startSender(t, webhook(hook.url), { env });
  for (const user of ["ann", "bob", "cy"]) assertRow(await deliver(server, user), "sent");
  assert.equal(new Set(hook.all.map(({ port }) => port)).size, 1);
  assert.deepEqual(proxy.all, []);
});

test("HTTPS needs a trusted certificate", async (t) => {
  const tls = makeCertificate(t);
  const hook = await startHttp(t, undefined, tls);
  const server = await startSender(t, webhook(hook.url));
  assertRow(await deliver(server, "ann"), "scheduled", /certificate/);
  assert.deepEqual(hook.all, []);

  copyFileSync(tls.certificate, join(server.folder, "ca.pem"));
  server.writeConfig(configWith(webhook(hook.url, { ca_file: "ca.pem" })));
  await server.post("/admin/reload");
  assertRow(await deliver(server, "bob"), "sent");
});

test("wrong options refuse the load without being repeated", async (t) => {
  const url = "http://127.0.0.1:1/";
  for (const secret of ["hunter2", "whsec_hunter2!", "whsec_c2hvcnQ=", [], [SECRET, "hunter2"], 7]) {
    const text = await complaint(t, webhook(url, { secret }));
    assert.match(text, /"webhook".*secret must be "whsec_"/);
    assert.doesNotMatch(text, /hunter2/);
  }
  assert.match(await complaint(t, webhook("127.0.0.1/hook")), /url must be an http/);
});
