import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { test } from "node:test";
import { fcmError, startFcm } from "./receivers.mjs";
import * as support from "./support.mjs";

const { assertNowhere, assertRow, complaint, deliver, notify, outcome, setAddresses } = support;

const devicesSent = (fcm) => fcm.sent.map(({ token }) => token);
const devicesKept = async (server) => (await server.get("user/bob/addresses/")).push;
const withAccount = (fcm, changes) => ({
  ...fcm.options,
  service_account: JSON.stringify({ ...fcm.account, ...changes }),
});

async function start(t, options, push) {
  const server = await support.startSender(t, [["push", options]]);
  await setAddresses(server, "bob", { push });
  return server;
}

test("each device gets a request, and one access token serves them all", async (t) => {
  const fcm = await startFcm(t);
  const server = await start(t, fcm.options, ["phone", "tablet"]);
  assertRow(await deliver(server, "bob", { title: "Héllo", body: "There" }), "sent");
  assertRow(await deliver(server, "bob", { body: "語".repeat(900) }), "sent");
  assertRow(await deliver(server, "nobody"), "cancelled", /no registered device/);

  assert.deepEqual(devicesSent(fcm), ["phone", "tablet", "phone", "tablet"]);
  assert.deepEqual(fcm.sent[0].notification, { title: "Héllo", body: "There" });
  assert.equal(fcm.sent[0].data.reason, "news");
  assert.ok(Object.values(fcm.sent[0].data).every((value) => typeof value === "string"));
  assert.equal(fcm.sent[2].notification.body, `${"語".repeat(681)}…`);

  const [{ iat }] = fcm.claims;
  const scope = "https://www.googleapis.com/auth/firebase.messaging";
  assert.deepEqual(fcm.claims, [
    { iss: "sender@demo.example", aud: fcm.account.token_uri, scope, iat, exp: iat + 3600 },
  ]);
});

test("an access token is renewed when it is revoked or near its end", async (t) => {
  const fcm = await startFcm(t);
  const server = await start(t, fcm.options, ["phone"]);
  await deliver(server, "bob");
  fcm.accessTokens.clear();
  fcm.expiresIn = 60;

  for (const exchanges of [2, 3]) {
    const row = await deliver(server, "bob");
    assert.deepEqual([row.status, row.attempts, fcm.claims.length], ["sent", 1, exchanges]);
  }
});

test("a dead token is retired, and a retry goes only to the device that missed the message", async (t) => {
  const replies = { old: [fcmError(404, "NOT_FOUND", "UNREGISTERED")], busy: [fcmError(503, "UNAVAILABLE")] };
  const fcm = await startFcm(t, ({ token }) => replies[token]?.shift());
  const server = await start(t, fcm.options, ["phone", "old", "busy", "tablet"]);

  assertRow(await outcome(server, await notify(server, "bob"), 2), "sent");
  assert.deepEqual(devicesSent(fcm), ["phone", "old", "busy", "tablet", "busy"]);
  assert.deepEqual(await devicesKept(server), ["phone", "busy", "tablet"]);
});

test("mistakes of the sender retire no token", async (t) => {
  const replies = {
    project: fcmError(404, "NOT_FOUND"),
    sender: fcmError(403, "PERMISSION_DENIED", "SENDER_ID_MISMATCH"),
    message: fcmError(400, "INVALID_ARGUMENT", "INVALID_ARGUMENT"),
    gateway: { status: 502, body: "<html>Bad gateway</html>" },
  };
  const fcm = await startFcm(t, ({ notification }) => replies[notification.title]);
  const server = await start(t, fcm.options, ["phone"]);

  assertRow(await deliver(server, "bob", { title: "project" }), "scheduled", /404 NOT_FOUND/);
  assertRow(await deliver(server, "bob", { title: "sender" }), "failed", /SENDER_ID_MISMATCH/);
  assertRow(await deliver(server, "bob", { title: "message" }), "failed", /INVALID_ARGUMENT/);
  assertRow(await deliver(server, "bob", { title: "gateway" }), "scheduled", /502/);
  assert.deepEqual(await devicesKept(server), ["phone"]);
  for (const secret of ["access-1", "PRIVATE KEY", "phone"]) await assertNowhere(server, secret);
});

test("a refused key is retried", async (t) => {
  const fcm = await startFcm(t);
  const private_key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({
    type: "pkcs8",
    format: "pem",
  });
  const server = await start(t, withAccount(fcm, { private_key }), ["phone"]);
  assertRow(await deliver(server, "bob"), "scheduled", /token service answered 400 invalid_grant/);
});

test("a reload between two devices repeats neither", async (t) => {
  const fcm = await startFcm(t, async ({ token }) => void (token === "phone" && (await server.post("/admin/reload"))));
  const server = await start(t, fcm.options, ["phone", "tablet"]);
  const row = await deliver(server, "bob");
  assert.deepEqual([row.status, row.attempts, devicesSent(fcm)], ["sent", 1, ["phone", "tablet"]]);
  assert.equal((await server.status()).generation, 2);
});

test("a wrong key file refuses the load", async (t) => {
  const fcm = await startFcm(t);
  const refusal = (changes) => complaint(t, [["push", withAccount(fcm, changes)]]);
  assert.match(await refusal({ project_id: undefined }), /with project_id/);
  assert.match(await refusal({ private_key: "not a key" }), /RSA key in PEM/);
  assert.match(await refusal({ token_uri: undefined }), /token_url/);
});
