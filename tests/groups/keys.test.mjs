import assert from "node:assert/strict";
import { test } from "node:test";
import { refused, startServer } from "../support/index.mjs";
import { act, BELL, BY_VERB, keysOf, membersOf, startWith } from "./support.mjs";

const FIELDS = { target: "board:1", n: 3, zero: 0, on: true, text: 'say "é"', place: { city: { name: "Oslo" } } };
const FORMATS = [
  ["{{actor}}/{{ object }}/{{ target }}", "ann/like3723/board:1"],
  ["{{ verb.infinitive }} {{ actor.id }}", "like ann"],
  ["{{ feed.group }}-{{ feed.user_id }}", (group) => `${group}-bob`],
  [`{{ time.strftime("%Y-%m-%d") }}T{{ time.strftime('%H.%M.%S %a %%') }}`, "2020-01-01T01.02.03 Wed %"],
  ["{{ n }} {{ on }} {{ text }} {{ place.city.name }}", '3 true say "é" Oslo'],
  ["[{{ missing }}{{ place.missing.name }}{{ n.name }}]", "[]"],
  ["{{ missing or zero or 'else' }} {{ n and verb }}", "else like"],
  ["{% if verb == 'post' %}a{% elif n != 3 %}b{% elif n == 3 %}c{% else %}d{% endif %}", "c"],
  ["{% if n == '3' or missing != none %}a{% else %}b{% endif %}", "b"],
  [`{% if text == 'say "é"' and not (zero or on == false) %}a{% endif %}!`, "a!"],
  ["{% if on or zero and missing %}a{% endif %}{% if not n == 4 %}b{% endif %}{% if notes %}c{% endif %}", "ab"],
  ["{% if time.strftime('%d') != time.strftime('%M') %}differ{% endif %}", "differ"],
  ["\n{% if on %}\n  {% if zero %}a{% else %}b{% endif %}\n{% endif %}\n", "b"],
  ["a {%- if on -%} b {{- n -}} \n c {% endif %}{ d }", "ab3c { d }"],
];

const BROKEN = [
  ["{{ verb", /lacks "}}", at its line 1, column 8/],
  ["a\n{{ }}", /lacks a name or a value, at its line 2, column 4/],
  ["{% if on %}a", /lacks "endif"/],
  ["{% if on %}a{% else %}b{% else %}c{% endif %}", /lacks "endif"/],
  ["{% for x in y %}", /does not begin an `if`/],
  ["{{ verb | upper }}", /filter/],
  ["{{ 'open }}", /not closed/],
  ["{{ time.strftime('%Q') }}", /directive of strftime/],
  ["{{ time.year }}", /lacks "strftime"/],
  ["{{ feed.slug }}", /part of the feed/],
  [`{{ ${"(".repeat(2000)} }}`, /nested too deeply/],
  ["", /is empty/],
];

test("a format is filled in from the activity and the feed", async (t) => {
  const feeds = Object.fromEntries(FORMATS.map(([format], i) => [`g${i}`, { kind: "aggregated", format }]));
  const server = await startServer(t, { config: { feeds } });

  for (const [i, [format, key]] of FORMATS.entries()) {
    await server.add(`g${i}:bob`, act("like", 3723, FIELDS));
    assert.deepEqual(keysOf(await server.read(`g${i}:bob`)), [key.call?.(null, `g${i}`) ?? key], format);
  }
});

test("days begin at midnight UTC, before 1970 too", async (t) => {
  const server = await startWith(t, { format: "{{ time.strftime('%F') }}" });
  const times = ["1970-01-01T00:00:00", "1969-12-31T23:59:59.999999", "1969-12-31T00:00:00", "1969-12-30T23:59:59"];
  await server.addAll(
    BELL,
    times.map((time, i) => act("a", i, { time })),
  );
  assert.deepEqual(membersOf(await server.read(BELL)), {
    "1970-01-01": ["a0"],
    "1969-12-31": ["a1", "a2"],
    "1969-12-30": ["a3"],
  });
});

test("a broken format refuses the load, and the error names the place", async (t) => {
  const server = await startServer(t);
  await server.stop();
  const complaintAbout = async (bell) => {
    server.writeConfig({ feeds: { bell } });
    const listen = ["--http", "127.0.0.1:0", "--tcp", "127.0.0.1:0"];
    const { code, stderr } = await server.cli(["serve", "--config", server.configPath, ...listen]);
    assert.equal(code, 1);
    assert.match(stderr, /freshet\.lua.*feeds\.bell\.format/);
    return stderr;
  };

  for (const [format, complaint] of BROKEN) {
    assert.match(await complaintAbout({ kind: "aggregated", format }), complaint);
  }
  assert.match(await complaintAbout({ format: "{{ verb }}" }), /needs kind/);
});

test("a new format regroups what is already there, and {{ id }} turns grouping off", async (t) => {
  const server = await startWith(t, BY_VERB);
  const added = await server.addAll(BELL, [act("a", 2), act("a", 1)]);
  await server.restart({ config: { feeds: { notification: { kind: "notification", format: "{{ id }}" } } } });
  assert.deepEqual(
    keysOf(await server.read(BELL)),
    added.map(({ id }) => id),
  );
});

test("the group hook comes before the format, and a failure makes a group of its own", async (t) => {
  const script = `return { group = function(activity, feed)
    if activity.verb == "throws" then error("no key today") end
    if activity.verb == "odd" then return true end
    if activity.verb == "like" then return feed.id .. "/" .. activity.author end
  end }`;
  const server = await startWith(t, BY_VERB, script);
  const verbs = ["throws", "throws", "odd", "like", "like", "post"];
  const added = await server.addAll(
    BELL,
    verbs.map((verb, i) => act(verb, 9 - i)),
  );

  assert.deepEqual(keysOf(await server.read(BELL)), [...added.slice(0, 3).map(({ id }) => id), "bob/ann", "post"]);
  await server.waitForLog(/no key today/);
});

test("a group hook over its budget fails the read, and marks nothing", async (t) => {
  const server = await startWith(t, BY_VERB, `return { group = function(a) while a.verb == "spin" do end end }`);
  const [spin] = await server.addAll(BELL, [act("spin", 1), act("a", 2)]);

  await refused(server.read(BELL, { mark_read: true }), { status: 503, detail: /out of time/ });
  await server.remove(BELL, spin.id);
  assert.equal((await server.read(BELL)).unread, 1);
});
