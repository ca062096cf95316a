// How long a start takes on the loaded data, and how much memory is resident before and after reading.
import { startFreshet, tcpPages } from "../freshet.mjs";
import { startPeer } from "../peer.mjs";
import { residentBytes } from "../programs.mjs";
import { median, megabytes, number } from "../report.mjs";

async function timeStarts(bench, start, rounds) {
  const times = [];
  let server;
  while (times.length < rounds) {
    await bench.release();
    const before = performance.now();
    server = await start(bench);
    times.push(performance.now() - before);
  }
  return { server, time: `${number(median(times))} ms` };
}

export default async function (bench) {
  const { report, peer, options } = bench;
  report.heading("Start-up and resident memory");

  const ours = await timeStarts(bench, startFreshet, options.rounds);
  report.fact("freshet, until ready", ours.time);
  report.fact("freshet, when ready", megabytes(residentBytes(ours.server.pid)));
  await bench.once(tcpPages(bench, ours.server));
  report.fact("freshet, with every reader warm", megabytes(residentBytes(ours.server.pid)));
  report.fact("  of which counted against `memory`", megabytes((await ours.server.status()).memory.used));

  const theirs = await timeStarts(bench, startPeer, 1);
  report.fact(`${peer.name}, until ready (one run)`, theirs.time);
  report.fact(`${peer.name}, when ready`, megabytes(residentBytes(theirs.server.pid)));
}
