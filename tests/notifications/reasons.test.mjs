import assert from "node:assert/strict";
import { test } from "node:test";
import { post } from "../scripts/support.mjs";
import { range, refused, runCli } from "../support/index.mjs";
import {
  advance, assertStatus, assertTime, bell, BOTH, claim, deliver, EMAIL, later, notify, reloadWith, rows, settle, startQueue,
} from "./support.mjs";

const saying = (additional_attributes, fields) => ({ additional_attributes, ...fields });
const textsOf = ({ subject, text, html }) => ({ subject, text, html });

test("templates take attributes, columns and the activity's fields", async (t) => {
  const text = "{{user_id}} {{from_user_id}} {{reason}} {{key}} {{activity_id}} {{count}} {{n}} {{ok}} [{{none}}] {{activity.title}}";
  const server = await startQueue(t, { news: { ...EMAIL, text } });
  const { id } = await post(server, "ann", "post", { title: "Owls" });
  await notify(server, "bob", "news", saying({ n: 2.5, ok: true }, { from_user_id: "ann", key: "k", activity_id: id }));
  assert.equal((await deliver(server))[0].text, `bob ann news k ${id} 1 2.5 true [] Owls`);
});

test("users' text stays text: escaped in HTML, one line in a subject, and never a template", async (t) => {
  const server = await startQueue(t, { news: { ...EMAIL, subject: "{{a}}", text: "{{a}}", html: '<p title="{{a}}">' } });
  const a = `<b>&"é\r\nBcc: x {{user_id}}`;
  await notify(server, "bob", "news", saying({ a }));
  const [{ subject, text, html }] = await deliver(server);
  assert.equal(subject, `<b>&"é  Bcc: x {{user_id}}`);
  assert.equal(text, a);
  assert.match(html, /^<p title="&lt;b&gt;&amp;&quot;é\s+Bcc: x \{\{user_id\}\}">$/);
});

test("a template shows no field that a reader would not see", async (t) => {
  const hooks = `script.types = { post = { fields = { title = {}, pin = { private = true } } } }`;
  const server = await startQueue(t, { news: { ...EMAIL, text: "{{activity.title}}|{{activity.pin}}|{{activity.extra}}" } }, { hooks });
  const { id } = await post(server, "ann", "post", { title: "Owls", pin: "1234", extra: "undeclared" });
  await notify(server, "bob", "news", { activity_id: id });
  assert.equal((await deliver(server))[0].text, "Owls||");
});

test("a method's templates win; text defaults to the subject, and that to the reason's name", async (t) => {
  const server = await startQueue(t, {
    bare: EMAIL,
    news: { subject: "Long", html: "<p>", methods: { email: {}, sms: { subject: "Short", text: "Hi", html: "<i>" } } },
  });
  await notify(server, "bob", "bare");
  const [bare] = await deliver(server);
  assert.deepEqual([bare.subject, bare.text], ["bare", "bare"]);
  await notify(server, "bob", "news");
  assert.deepEqual((await deliver(server)).map(textsOf), [{ subject: "Long", text: "Long", html: "<p>" }]);
  assert.deepEqual((await deliver(server, "sms")).map(textsOf), [{ subject: "Short", text: "Hi", html: "<i>" }]);
});

test("a delay holds back only its own method", async (t) => {
  const server = await startQueue(t, { news: { methods: { in_app: {}, email: { delay: "10m" } } } });
  await notify(server, "bob", "news");
  assertTime((await rows(server, { delivery_method: "email" }))[0].scheduled_for, later(10));
  assert.equal((await bell(server, "bob")).length, 1);
  await advance(server, "599s");
  assert.deepEqual(await deliver(server), []);
  await advance(server, "1s");
  assert.equal((await deliver(server)).length, 1);
});

for (const [unless, other] of [["seen", "read"], ["read", "seen"]]) {
  test(`unless = "${unless}" drops the reminder of those who have ${unless} it`, async (t) => {
    const server = await startQueue(t, { news: { methods: { in_app: {}, email: { delay: "10m", unless } } } });
    const remind = async (user) => {
      const made = await notify(server, user, "news");
      await settle(server);
      return made.find((row) => row.delivery_method === "email");
    };
    const [marked, idle, glanced] = [await remind("bob"), await remind("cy"), await remind("dee")];
    await server.read("notification:bob", { [`mark_${unless}`]: true });
    if (other === "seen") await server.read("notification:dee", { mark_seen: true });
    await advance(server, "10m");
    await deliver(server);
    await assertStatus(server, marked, "cancelled", new RegExp(unless));
    for (const row of [idle, glanced]) await assertStatus(server, row, "sent");
  });
}

test("a mark covers what the bell held then, and nothing that joins the group later", async (t) => {
  const server = await startQueue(t, { news: { methods: { in_app: {}, email: { delay: "10m", unless: "seen" } } } });
  await notify(server, "bob", "news", { key: "before" });
  await settle(server);
  await server.read("notification:bob", { mark_seen: true });
  await notify(server, "bob", "news", { key: "after" });
  await advance(server, "10m");
  assert.deepEqual((await deliver(server)).map(({ notifications }) => notifications[0].key), ["after"]);
});

test("unless also goes by the activity's own entry in the bell", async (t) => {
  const server = await startQueue(t, { news: { methods: { email: { delay: "10m", unless: "seen" } } } });
  const { id } = await post(server, "ann", "post", { to: ["notification:bob", "notification:cy"] });
  for (const user of ["bob", "cy"]) await notify(server, user, "news", { activity_id: id });
  await server.read("notification:bob", { mark_seen: true });
  await advance(server, "10m");
  assert.deepEqual((await deliver(server)).map(({ user_id }) => user_id), ["cy"]);
});

test("a throttle lets one through for each user, sender and subject in its window", async (t) => {
  const server = await startQueue(t, { poke: { methods: { email: { throttle: "1h" } } } });
  const poke = async (user, from_user_id, key) => (await notify(server, user, "poke", { from_user_id, key }))[0];
  await Promise.all(range(10, () => poke("bob", "ann", "a")));
  for (const other of [["cy", "ann", "a"], ["bob", "dee", "a"], ["bob", "ann", "b"]]) await poke(...other);
  assert.equal((await deliver(server)).length, 4);

  await advance(server, "59m");
  const early = await poke("bob", "ann", "a");
  assert.deepEqual(await deliver(server), []);
  await assertStatus(server, early, "cancelled", /throttle/);
  await advance(server, "2m");
  await poke("bob", "ann", "a");
  assert.equal((await deliver(server)).length, 1);
});

test("a throttle with max counts all that a user gets for the reason", async (t) => {
  const server = await startQueue(t, { poke: { methods: { email: { throttle: { max: 3, per: "1h" } }, sms: {} } } });
  const round = () => Promise.all(range(5, (i) => notify(server, "bob", "poke", { from_user_id: `u${i}` })));
  await round();
  assert.deepEqual([(await deliver(server)).length, (await deliver(server, "sms")).length], [3, 5]);
  await advance(server, "61m");
  await round();
  assert.equal((await deliver(server)).length, 3);
});

test("a check runs just before sending, and may say why it cancels", async (t) => {
  const hooks = `
    script.options = { word = { default = "asleep" } }
    function script.reasons.news.check(row, options)
      local user = freshet.user(row.user_id)
      if user then return user.data.state == options.word and "they are asleep" end
    end
    function script.reasons.news.methods.sms.check(row) return row.additional_attributes.urgent == true end`;
  const server = await startQueue(t, { news: { methods: { email: { delay: "1m" }, sms: {} } } }, { hooks });
  const email = async (user) => (await notify(server, user, "news", { delivery_method: "email" }))[0];
  const [asleep, refusing, unknown] = [await email("bob"), await email("cy"), await email("dee")];
  await server.post("user/", { id: "bob", data: { state: "asleep" } });
  await server.post("user/", { id: "cy", data: {} });
  await advance(server, "1m");
  await deliver(server);
  await assertStatus(server, asleep, "cancelled", /they are asleep/);
  await assertStatus(server, refusing, "cancelled", /check/);
  await assertStatus(server, unknown, "sent");

  for (const urgent of [true, false]) await notify(server, "dee", "news", saying({ urgent }, { delivery_method: "sms" }));
  assert.deepEqual((await deliver(server, "sms")).map(({ notifications }) => notifications[0].additional_attributes), [{ urgent: true }]);
});

for (const [how, body] of [["throws", 'error("oops")'], ["never returns", "while true do end"]]) {
  test(`a check that ${how} sends nothing and loses nothing`, async (t) => {
    const hooks = `function script.reasons.news.check() ${body} end`;
    const server = await startQueue(t, { news: BOTH, other: {} }, { hooks, script_time: "100ms" });
    const made = await notify(server, "bob", "news");
    await notify(server, "cy", "other");
    assert.deepEqual([await claim(server), await bell(server, "bob"), (await bell(server, "cy")).length], [[], [], 1]);
    for (const row of made) await assertStatus(server, row, "scheduled", /\w/);

    await reloadWith(server, { news: BOTH });
    await advance(server, "1h");
    assert.deepEqual([(await deliver(server)).length, (await bell(server, "bob")).length], [1, 1]);
  });
}

test("rows whose reason vanished in a reload are held until it is back", async (t) => {
  const server = await startQueue(t, { news: BOTH, other: EMAIL });
  const made = await notify(server, "bob", "news", { scheduled_for: later(1) });
  await reloadWith(server, { other: EMAIL });
  await refused(notify(server, "bob", "news"), { detail: /other/ });
  await notify(server, "cy", "other", { scheduled_for: later(2) });
  for (let round = 0; round < 20; round++) {
    await advance(server, "1d");
    assert.ok((await deliver(server)).every(({ reason }) => reason === "other"));
  }
  for (const row of made) await assertStatus(server, row, "scheduled", /held/);

  await reloadWith(server, { news: BOTH });
  await advance(server, "1h");
  assert.deepEqual([(await deliver(server)).length, (await bell(server, "bob")).length], [1, 1]);
  for (const row of made) assert.equal((await assertStatus(server, row, "sent")).status_detail, "");
});

test("a later script's reason replaces an earlier one", async (t) => {
  const server = await startQueue(t, { like: EMAIL }, { scripts: ["reasons"] });
  const methodsOf = async (reason) => (await notify(server, "bob", reason)).map((row) => row.delivery_method);
  assert.deepEqual([await methodsOf("like"), await methodsOf("follow")], [["email"], ["in_app"]]);
});

test("a malformed reason refuses the load, naming the fault", async (t) => {
  const server = await startQueue(t, { news: EMAIL });
  const email = (settings) => ({ methods: { email: settings } });
  for (const [news, detail] of [
    [{ subjcet: "x" }, /subjcet/],
    [{ subject: 7 }, /subject/],
    [{ text: "{{#each}} never closed" }, /each/],
    [{ text: "{{never closed" }, /text/],
    [{ check: "yes" }, /check/],
    [{ attributes: { a: { type: "text" } } }, /type/],
    [email({ dealy: "1m" }), /dealy/],
    [email({ delay: "soon" }), /delay/],
    [email({ unless: "liked" }), /unless/],
    [email({ batch: "often" }), /batch/],
    [email({ digest: "25:00" }), /digest/],
    [email({ throttle: { max: 3 } }), /throttle|per/],
    [email({ attempts: 0 }), /attempts/],
  ]) {
    await refused(reloadWith(server, { news }), { detail });
  }
  assert.equal((await notify(server, "bob", "news"))[0].delivery_method, "email");
});

test("in `freshet test`, advancing the clock delivers what falls due", async (t) => {
  const server = await startQueue(t, { news: { methods: { in_app: { delay: "10m" } } } });
  const file = server.write("news_test.lua", `
    test("news waits", function(app)
      app:call("NOTIFICATION.ADD", { user_id = "bob", reason = "news" })
      app:advance("9m")
      expect.equal(#app:read("notification:bob"), 0)
      app:advance("1m")
      expect.equal(#app:read("notification:bob"), 1)
    end)`);
  const { code, stdout } = await runCli(["test", "--config", server.configPath, file], { cwd: server.folder });
  assert.match(stdout, /1 passed, 0 failed/);
  assert.equal(code, 0);
});
