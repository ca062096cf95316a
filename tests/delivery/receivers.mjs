// What stands at the far end of a delivery, each on a free loopback port for the length of one test.
import { execFileSync, spawn } from "node:child_process";
import { generateKeyPairSync, verify } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { temporaryFolder } from "../support/index.mjs";

class Arrivals {
  all = [];
  #taken = 0;
  #events = new EventEmitter();

  add(item) {
    this.all.push(item);
    this.#events.emit("arrival");
  }

  async next() {
    const place = this.#taken++;
    while (place >= this.all.length) await once(this.#events, "arrival", { signal: AbortSignal.timeout(60_000) });
    return this.all[place];
  }
}

/** The paths of a self-signed certificate for 127.0.0.1 and of its key. */
export function makeCertificate(t) {
  const folder = temporaryFolder(t);
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out certificate.pem";
  const subject = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", `${request} ${subject}`.split(" "), { cwd: folder, stdio: "pipe" });
  return { certificate: join(folder, "certificate.pem"), key: join(folder, "key.pem") };
}

/** Takes the settings of smtp_server.py. */
export async function startSmtp(t, settings = {}) {
  const program = fileURLToPath(new URL("smtp_server.py", import.meta.url));
  const child = spawn("/usr/bin/python3", [program, JSON.stringify(settings)], { stdio: ["pipe", "pipe", "ignore"] });
  t.after(() => child.stdin.end());

  const lines = createInterface(child.stdout);
  const ended = once(child, "close").then(() => Promise.reject(new Error(`${program} did not start`)));
  const [ready] = await Promise.race([once(lines, "line"), ended]);
  const mails = new Arrivals();
  lines.on("line", (line) => mails.add(JSON.parse(line)));
  return Object.assign(mails, {
    url: `${settings.tls === "implicit" ? "smtps" : "smtp"}://127.0.0.1:${JSON.parse(ready).port}`,
  });
}

/** `answer(request)` gives { status, headers, body }, or a promise of it. `tls` is from makeCertificate. */
export async function startHttp(t, answer = () => ({}), tls) {
  const requests = new Arrivals();
  const handle = async (incoming, outgoing) => {
    const { method, url, headers, socket } = incoming;
    const request = { method, url, headers, port: socket.remotePort, body: await text(incoming) };
    requests.add(request);
    const reply = await answer(request);
    outgoing.writeHead(reply.status ?? 200, reply.headers);
    outgoing.end(reply.body?.constructor === Object ? JSON.stringify(reply.body) : reply.body);
  };
  const server = tls
    ? createTlsServer({ cert: readFileSync(tls.certificate), key: readFileSync(tls.key) }, handle)
    : createServer(handle);
  t.after(() => server.close().closeAllConnections());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(requests, { url: `${tls ? "https" : "http"}://127.0.0.1:${server.address().port}` });
}

export const never = () => new Promise(() => {});

export const fcmError = (status, name, errorCode, headers) => ({
  status,
  headers,
  body: {
    error: {
      code: status,
      status: name,
      details: errorCode && [{ "@type": "type.googleapis.com/google.firebase.fcm.v1.FcmError", errorCode }],
    },
  },
});

const { privateKey, publicKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

/** A stand-in for FCM and for Google's token service. `answer(message)` may give a reply other than success. */
export async function startFcm(t, answer = () => undefined) {
  const fcm = { claims: [], sent: [], accessTokens: new Set(), expiresIn: 3600 };

  function grant(form) {
    const [header, claims, signature] = form.get("assertion").split(".");
    const valid =
      form.get("grant_type") === "urn:ietf:params:oauth:grant-type:jwt-bearer" &&
      JSON.parse(Buffer.from(header, "base64url")).alg === "RS256" &&
      verify("sha256", Buffer.from(`${header}.${claims}`), publicKey, Buffer.from(signature, "base64url"));
    if (!valid) return { status: 400, body: { error: "invalid_grant" } };
    const token = `access-${fcm.claims.push(JSON.parse(Buffer.from(claims, "base64url")))}`;
    fcm.accessTokens.add(`Bearer ${token}`);
    return { body: { access_token: token, expires_in: fcm.expiresIn, token_type: "Bearer" } };
  }

  const { url } = await startHttp(t, async ({ url: path, headers, body }) => {
    if (path === "/token") return grant(new URLSearchParams(body));
    if (path !== "/v1/projects/demo/messages:send") return fcmError(404, "NOT_FOUND");
    if (!fcm.accessTokens.has(headers.authorization)) return fcmError(401, "UNAUTHENTICATED");
    const { message } = JSON.parse(body);
    fcm.sent.push(message);
    return (await answer(message)) ?? { body: { name: `projects/demo/messages/${fcm.sent.length}` } };
  });
  const account = {
    project_id: "demo",
    client_email: "sender@demo.example",
    private_key: privateKey.export({ type: "pkcs8", format: "pem" }),
    token_uri: `${url}/token`,
  };
  return Object.assign(fcm, { account, options: { url, service_account: JSON.stringify(account) } });
}
