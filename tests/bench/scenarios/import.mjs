// `freshet import follows` into a new folder, from the start of the process to its end.
import { importFollows } from "../freshet.mjs";
import { number } from "../report.mjs";

export default async function (bench) {
  const { edges, follows } = bench.dataset;
  const start = performance.now();
  await importFollows(bench, edges, bench.newData());
  const seconds = (performance.now() - start) / 1000;

  bench.report.heading(`Import of ${number(follows)} follows, one run`);
  bench.report.fact("time", `${number(seconds, 2)} s`);
  bench.report.fact("follows per second", number(follows / seconds));
}
