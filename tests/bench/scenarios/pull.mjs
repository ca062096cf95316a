// The same warm page with no inboxes, merged at every read.
import { startFreshet, tcpPages, warmed } from "../freshet.mjs";
import { assertSamePages, startPeer } from "../peer.mjs";

export default async function (bench) {
  const server = await startFreshet(bench, { config: { scripts: ["pull"] } });
  const freshet = await warmed(bench, server, tcpPages(bench, server));
  await assertSamePages(bench, server, await startPeer(bench));
  await bench.compare("Warm page over TCP, pure pull", { freshet });
}
