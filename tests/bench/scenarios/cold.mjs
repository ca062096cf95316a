// Each reader's first page after a start. The operating system's page cache is left as it is.
import assert from "node:assert/strict";
import { startFreshet, tcpPages } from "../freshet.mjs";
import { number } from "../report.mjs";

const READERS = 2000;

export default async function (bench) {
  const server = await startFreshet(bench);
  const readers = bench.readers.slice(0, READERS);
  const freshet = await bench.once(tcpPages(bench, server, readers));
  const { reads } = await server.status();

  assert.ok(reads.cold > 0, "no read was cold");
  bench.report.table("First page after a start, one run", { freshet });
  bench.report.fact(`of ${number(readers.length)} reads, cold`, number(reads.cold));
}
