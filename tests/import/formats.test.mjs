// A file as people save it gives the same follows as a clean one, or a message with its line and cause.
import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { FEEDS, startServer } from "../support/index.mjs";

// Every case means "1 follows 2, and 3 follows 4". The digits are rewritten so that all can share one server.
const SAME = {
  tabs: "1\t2\n3\t4\n",
  "no final line end": "1 2\n3 4",
  CRLF: "1,2\r\n3,4\r\n",
  CR: "1,2\r3,4\r",
  "a byte-order mark": "\ufeff1,2\n3,4\n",
  comments: '# a "graph, of sorts\n  # from ann to bob\n1 2 # a remark\n#\n3 4\n',
  "aligned with spaces and tabs": "  1    2  \n3\t\t4\t\n",
  "no-break spaces": "1,\u00a02\n3\u00a0,4\n",
  semicolons: "1; 2\n3 ;4\n",
  pipes: "| 1 | 2 |\n| 3 | 4 |\n",
  quotes: `"1","2"\n'3', "4"\n`,
  "empty rows and columns": "\n,,,\n,1,,2,\n\n,3,,4,\n,,,\n",
  "full feed names": "timeline:1 user:2\n3 user:4\n",
  "source,target": "source,target\n1,2\n3,4\n",
  "From To": "From To\n1 2\n3 4\n",
  "a header after a byte-order mark": "\ufefffollower;followee\n1;2\n3;4\n",
  "a reversed header": "Followee ID,Follower ID\n2,1\n4,3\n",
  "a reversed header in a comment": "# ToNodeId\tFromNodeId\n2\t1\n4\t3\n",
  "user_id as the followed": "user_id,follower_id\n2,1\n4,3\n",
  "user_id as the follower": "user_id,following_id\n1,2\n3,4\n",
  "a title": "Follows from May to June\n\nsep=,\nsource,target\n1,2\n3,4\n",
  "named extra columns": 'note,target,source,since\n"a, ""b""\nc",2,1,May\n,4,3\n',
  "a repeated header": "source,target\n1,2\n\ufeffsource,target\n3,4\n",
};

// Nothing of these is imported.
const STOPPED = {
  "an empty file": ["", /no follows found/],
  "only comments": ["# nothing\n", /no follows found/],
  "only a header": ["source,target\n", /no usable follows/],
  "one column": ["1\n3\n", /line 1 is not a pair/],
  "unnamed extra columns": ["# weighted\n1 2 9\n3 4 9\n", /line 2 has 3 columns, and no header/],
  "an unknown header": ["wer,wem\n1,2\n", /line 1 looks like a title or a header/],
  "a header with no direction": ["source,follower\nann,bob\n", /line 1 looks like a title or a header/],
  "a title that could be a pair": ["My follows\n1,2\n", /line 1 looks like a title or a header/],
  "a header that turns round": ["source,target\n1,2\ntarget,source\n4,3\n", /line 3 is a header that reverses/],
  "an unclosed quote": ['1,2\n3,"4\n5,6\n', /line 2 opens a quote that is never closed/],
  "two stray quotes": ['1,2\n3,"4\n5,6"\n7,8\n', /line 2 opens a quote that swallows/],
  "an endless line": [`1 2\n${"3".repeat(70_000)}`, /line 2 is longer than 65536 bytes/],
  "UTF-16": [Buffer.from("\ufeff1,2\n3,4\n", "utf16le"), /line 1 .*UTF-16.*UTF-8/],
  "a truncated gzip": [gzipSync("1 2\n3 4\n").subarray(0, -6), /gzip data is truncated/],
  "a damaged gzip": [gzipSync("1 2\n3 4\n").fill(0, 20), /gzip data is (damaged|truncated)/],
};

// Line 2 of a file whose other lines are good.
const MALFORMED = [
  ["1.23457E+15,9", /formatted as a number/],
  ["12.0,9", /formatted as a number/],
  ['"1,234",9', /formatted as a number/],
  ["\uff11\uff12,9", /full-width digits/],
  ["1,234,9", /an extra column/],
  ["9", /a column is missing/],
  ["9,", /an id is empty/],
  ["9,NULL", /placeholder/],
  ["#N/A,9", /placeholder/],
  ["ann@example.com,9", /not a feed/],
  ['"ann"x,9', /a quote is out of place/],
  [`${"a".repeat(250)},9`, /longer than 255 bytes/],
  [Buffer.from("café,9", "latin1"), /not UTF-8/],
  ["\x1b[2J,9", /line 2: \\u001b\[2J,9/],
];

const start = (t) => startServer(t, { config: { feeds: FEEDS } });
const importText = (server, input) => server.cli(["import", "follows", "-"], { input });

test("every way of saving a file gives the same follows", async (t) => {
  const server = await start(t);
  for (const [index, [name, text]] of Object.entries(SAME).entries()) {
    const id = (digit) => `${digit}0${index}`;
    const { code, stdout, stderr } = await importText(server, text.replace(/\d/g, id));

    assert.equal(code, 0, `${name}: ${stdout}${stderr}`);
    assert.match(stdout, /^Imported 2 follows /, name);
    assert.deepEqual(await server.following(`timeline:${id(1)}`), [`user:${id(2)}`], name);
    assert.deepEqual(await server.following(`timeline:${id(3)}`), [`user:${id(4)}`], name);
  }
});

test("a file that is damaged or could mean two things stops the import", async (t) => {
  const server = await start(t);
  const { change } = await server.status();
  for (const [name, [input, message]] of Object.entries(STOPPED)) {
    const { code, stderr } = await importText(server, input);
    assert.equal(code, 1, name);
    assert.match(stderr, message, name);
    assert.equal((await server.status()).change, change, name);
  }
});

test("a malformed line is skipped and named, and fails the import", async (t) => {
  const server = await start(t);
  for (const [index, [line, cause]] of MALFORMED.entries()) {
    const parts = [`${index},100\r\n`, line, `\r\n${index},200\r\n`];
    const { code, stdout } = await importText(server, Buffer.concat(parts.map((part) => Buffer.from(part))));

    assert.equal(code, 1, String(line));
    assert.match(stdout, /^Imported 2 follows /, String(line));
    assert.match(stdout, /^Skipped 1: .* \(line 2\)$/m);
    assert.match(stdout, cause);
    assert.deepEqual((await server.following(`timeline:${index}`)).sort(), ["user:100", "user:200"]);
  }
  assert.deepEqual(await server.followers("user:9"), []);
});

test("a first row of names is a follow, not a header", async (t) => {
  const server = await start(t);
  const { code, stdout } = await importText(server, "ann bob\nzoë café\n");

  assert.equal(code, 0);
  assert.match(stdout, /Line 1 was read as: timeline:ann follows user:bob\./);
  assert.deepEqual(await server.following("timeline:zoë"), ["user:café"]);
});

test("a pair above the header is reported, not taken for a title", async (t) => {
  const server = await start(t);
  const { code, stdout } = await importText(server, "1,2\ntarget,source\n4,3\n");

  assert.equal(code, 1);
  assert.match(stdout, /Skipped 1: above the header.* \(line 1\)/);
  assert.deepEqual(await server.following("timeline:3"), ["user:4"]);
});
