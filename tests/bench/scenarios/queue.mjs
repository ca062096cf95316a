// The notification queue against a PostgreSQL table with SKIP LOCKED workers. Both wait for the disk at each commit.
// To drain a row is to mark it sent and put it in its user's bell, in one transaction.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { startPostgres } from "../postgres.mjs";
import { enqueuer, startQueue, tomorrow, USERS } from "../queue.mjs";
import { median, number } from "../report.mjs";

const WORKERS = 4;
const BATCH = 250;

// Only the indexes that draining and listing a user's rows need.
const SCHEMA = `
  DROP TABLE IF EXISTS notifications, bells;
  CREATE TABLE notifications (
    id bigint GENERATED ALWAYS AS IDENTITY (CACHE 100) PRIMARY KEY,
    user_id text NOT NULL, from_user_id text, reason text NOT NULL, delivery_method text NOT NULL,
    attributes jsonb, status text NOT NULL DEFAULT 'scheduled', attempts int NOT NULL DEFAULT 0,
    scheduled_for timestamptz NOT NULL, sent_at timestamptz, created_at timestamptz NOT NULL DEFAULT now());
  CREATE INDEX ON notifications (scheduled_for) WHERE status = 'scheduled';
  CREATE INDEX ON notifications (user_id, id);
  CREATE TABLE bells (user_id text, id bigint, activity jsonb NOT NULL, PRIMARY KEY (user_id, id));`;

const insert = (index, due) => `
  INSERT INTO notifications (user_id, from_user_id, reason, delivery_method, attributes, scheduled_for)
  SELECT 'u' || ${index} * 7919 % ${USERS}, 'u' || ${index} % ${USERS}, 'news', 'in_app',
         jsonb_build_object('item', 'item:' || ${index} % 1000), ${due}`;

const ENQUEUE = `\\set i random(0, ${USERS - 1})${insert(":i", "now() + interval '1 day'")};`;

const DRAIN = `
  WITH sent AS (
    UPDATE notifications SET status = 'sent', sent_at = now(), attempts = attempts + 1
    WHERE ctid = ANY (ARRAY(
      SELECT ctid FROM notifications WHERE status = 'scheduled' AND scheduled_for <= now()
      ORDER BY scheduled_for LIMIT ${BATCH} FOR UPDATE SKIP LOCKED))
    RETURNING *)
  INSERT INTO bells
  SELECT user_id, id, attributes || jsonb_build_object('actor', from_user_id, 'verb', reason) FROM sent;`;

async function measurePostgres(bench, rows) {
  const postgres = await startPostgres(bench);
  await postgres.query(SCHEMA);
  const enqueue = await postgres.rate(
    ENQUEUE,
    bench.options.connections,
    "-t",
    Math.ceil(rows / bench.options.connections),
  );

  await postgres.query(SCHEMA, `${insert("i", "now()")} FROM generate_series(1::bigint, ${rows}) i`, "VACUUM ANALYZE");
  const drain = BATCH * (await postgres.rate(DRAIN, WORKERS, "-t", rows / BATCH / WORKERS));
  assert.equal(await postgres.query("SELECT count(*) FROM bells"), String(rows));
  return { name: postgres.title, enqueue, drain };
}

async function measureFreshet(bench, rows) {
  const first = await startQueue(bench);
  const { rate: enqueue } = await bench.once(enqueuer(bench, first, rows, tomorrow()));
  await bench.release();

  const server = await startQueue(bench);
  const due = Date.now() + 2000 + (1500 * rows) / enqueue;
  await bench.once(enqueuer(bench, server, rows, due), { pipeline: bench.options.pipeline });
  assert.ok(Date.now() < due, "the rows fell due before they were all added");
  await setTimeout(due - Date.now());

  const any = async (status) => (await server.get("notifications/", { status, limit: 1 })).results.length > 0;
  while ((await any("scheduled")) || (await any("sending"))) await setTimeout(10);
  const drain = (1000 * rows) / (Date.now() - due);
  assert.ok(!(await any("cancelled")) && !(await any("failed")), "some rows were not sent");
  return { name: "freshet", enqueue, drain };
}

export default async function (bench) {
  const { report, options } = bench;
  const rows = options.quick ? 10_000 : 100_000;
  const contenders = [measureFreshet, measurePostgres].map((measure) => ({ measure, runs: [] }));

  for (let round = 0; round < options.rounds; round++) {
    for (const { measure, runs } of contenders) {
      runs.push(await measure(bench, rows));
      await bench.release();
    }
  }
  for (const [key, title] of Object.entries({ enqueue: "Enqueue, a row to a request", drain: "Drain to the bell" })) {
    const [ours, theirs] = contenders.map(({ runs }) => ({
      name: runs[0].name,
      rate: median(runs.map((run) => run[key])),
    }));
    report.heading(`${title}: ${number(rows)} rows, in rows a second`);
    for (const { name, rate } of [ours, theirs]) report.fact(name, number(rate));
    report.target(`${key}, against ${theirs.name}`, ours.rate / theirs.rate, { atLeast: 2 });
  }
}
