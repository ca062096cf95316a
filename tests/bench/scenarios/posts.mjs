// Posts over TCP, each acknowledged only once it is on disk: first with no inbox in memory, then with all.
import { startFreshet, tcpPages, tcpPosts } from "../freshet.mjs";
import { number } from "../report.mjs";

export default async function (bench) {
  const server = await startFreshet(bench, { data: bench.copyOfData() });
  const freshet = tcpPosts(bench, server);
  await bench.compare("Durable post, no live inboxes", { freshet });

  await bench.once(tcpPages(bench, server));
  const before = await server.status();
  await bench.compare("Durable post, every reader's inbox live", { freshet });
  const after = await server.status();
  bench.report.fact("pushes per post", number((after.pushes - before.pushes) / (after.change - before.change), 1));
}
