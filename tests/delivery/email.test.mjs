import assert from "node:assert/strict";
import { test } from "node:test";
import { makeCertificate, startSmtp } from "./receivers.mjs";
import * as support from "./support.mjs";

const { assertNowhere, assertRow, complaint, deliver, notify, outcome, setAddresses } = support;

const LOGIN = { user: "freshet", password: "correct-horse" };
const email = (url, options) => [["email", { url, from: "news@app.example", ...options }]];

async function start(t, smtp, options) {
  const server = await support.startSender(t, email(smtp.url, options));
  await setAddresses(server, "bob", { email: "bob@example.com" });
  return server;
}

for (const kind of ["starttls", "implicit"]) {
  test(`mail arrives over TLS (${kind}) with a login, as text and HTML in UTF-8`, async (t) => {
    const tls = makeCertificate(t);
    const smtp = await startSmtp(t, { tls: kind, ...tls, password: LOGIN.password });
    const server = await start(t, smtp, { ...LOGIN, ca_file: tls.certificate, from_name: "Zoë's App" });
    const title = `Ann → Bob 🌊 ${"日本語".repeat(15)}`;
    const body = `<b>é</b> & ${"long ".repeat(300)}`;
    assertRow(await deliver(server, "bob", { title, body }), "sent");
    const mail = await smtp.next();

    assert.deepEqual([mail.encrypted, mail.user, mail.defects], [true, "freshet", []]);
    assert.deepEqual([mail.sender, mail.recipients], ["news@app.example", ["bob@example.com"]]);
    assert.deepEqual([mail.headers.subject, mail.headers.from], [title, "Zoë's App <news@app.example>"]);
    assert.equal(mail.type, "multipart/alternative");
    assert.deepEqual(mail.parts, {
      "text/plain": body,
      "text/html": `<p>&lt;b&gt;é&lt;/b&gt; &amp; ${"long ".repeat(300)}</p>`,
    });
    assert.match(mail.raw, /^([ -~]{0,76}\r\n)+$/);
  });
}

test("users' text adds no header, recipient or command", async (t) => {
  const smtp = await startSmtp(t);
  const server = await start(t, smtp, { from_name: 'The "App", Inc.' });
  const body = "one\r\n.\r\nRCPT TO:<eve@example.com>\n--=_freshet_part--";
  await deliver(server, "bob", { title: "Hi\r\nBcc: eve@example.com", body });
  await deliver(server, "bob", { title: "=?UTF-8?B?b3RoZXI=?=" });
  const [first, second] = [await smtp.next(), await smtp.next()];

  assert.deepEqual([first.recipients, first.headers.bcc, first.defects], [["bob@example.com"], undefined, []]);
  assert.match(first.headers.subject, /^Hi +Bcc: eve@example.com$/);
  assert.equal(first.headers.from, '"The \\"App\\", Inc." <news@app.example>');
  assert.equal(first.parts["text/plain"], body.replace(">\n", ">\r\n"));
  assert.equal(second.headers.subject, "=?UTF-8?B?b3RoZXI=?=");
  assert.equal(second.port, first.port, "the connection is reused");
});

test("one click on the unsubscribe address stops further mail", async (t) => {
  const smtp = await startSmtp(t);
  const server = await start(t, smtp, { base_url: "https://feeds.example/" });
  await deliver(server, "bob");
  const { headers } = await smtp.next();
  const [, path] = headers["list-unsubscribe"].match(/^<https:\/\/feeds\.example(\/\w.*)>$/);
  assert.equal(headers["list-unsubscribe-post"], "List-Unsubscribe=One-Click");

  const form = { "content-type": "application/x-www-form-urlencoded" };
  await server.as(null).call("POST", path, { headers: form, body: headers["list-unsubscribe-post"] });
  assertRow(await deliver(server, "bob"), "cancelled");
});

test("4xx is retried with the same Message-ID, and 5xx is final", async (t) => {
  const smtp = await startSmtp(t);
  const server = await start(t, smtp);
  for (const user of ["data-451", "data-554", "rcpt-450", "rcpt-550"]) {
    await setAddresses(server, user, { email: `${user}@example.com` });
  }

  assertRow(await outcome(server, await notify(server, "data-451"), 2), "sent");
  const [first, second] = [await smtp.next(), await smtp.next()];
  assert.match(first.headers["message-id"], /^<[\w-]+@app\.example>$/);
  assert.equal(second.headers["message-id"], first.headers["message-id"]);

  assertRow(await deliver(server, "data-554"), "failed", /554 not this message/);
  assert.notEqual((await smtp.next()).headers["message-id"], first.headers["message-id"]);
  assertRow(await deliver(server, "rcpt-450"), "scheduled", /450 not for this recipient/);
  assertRow(await deliver(server, "rcpt-550"), "failed", /550 not for this recipient/);
  assertRow(await deliver(server, "nobody"), "cancelled", /no email address/);
});

test("a wrong or missing login is retried, and the password is shown nowhere", async (t) => {
  const tls = makeCertificate(t);
  const smtp = await startSmtp(t, { tls: "starttls", ...tls, password: "another" });
  const wrong = await start(t, smtp, { ...LOGIN, ca_file: tls.certificate });
  assertRow(await deliver(wrong, "bob"), "scheduled", /Login denied/);
  await assertNowhere(wrong, LOGIN.password);

  const missing = await start(t, smtp, { tls: true, ca_file: tls.certificate });
  assertRow(await deliver(missing, "bob"), "scheduled", /530/);
});

test("a login goes in plain text only if the configuration says so", async (t) => {
  const smtp = await startSmtp(t, { password: LOGIN.password });
  assertRow(await deliver(await start(t, smtp, LOGIN), "bob"), "scheduled", /SSL/);
  assert.deepEqual(smtp.all, []);

  assertRow(await deliver(await start(t, smtp, { ...LOGIN, tls: false }), "bob"), "sent");
  const mail = await smtp.next();
  assert.deepEqual([mail.encrypted, mail.user], [false, "freshet"]);
});

test("a server with an untrusted certificate gets nothing", async (t) => {
  const smtp = await startSmtp(t, { tls: "starttls", ...makeCertificate(t) });
  assertRow(await deliver(await start(t, smtp, { tls: true }), "bob"), "scheduled", /certificate/);
  assert.deepEqual(smtp.all, []);
});

test("wrong options refuse the load", async (t) => {
  const url = "smtp://127.0.0.1:1";
  assert.match(await complaint(t, email("smtp://me:pw@127.0.0.1:1")), /url must be smtp/);
  assert.match(await complaint(t, email(url, { from: "App <a@app.example>" })), /from must be a bare address/);
  assert.match(await complaint(t, email(url, { from: "a@app.example\r\nDATA" })), /from must be a bare address/);
  assert.match(await complaint(t, email(url, { user: "me" })), /user and password/);
  assert.match(await complaint(t, email(url, { base_url: "feeds.example" })), /base_url must be/);
});
