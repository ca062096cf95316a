// A warm page over the Redis protocol, against the peer's usual and cheapest ways, and a socket that does no work.
import { pageCommand, startFreshet, tcpPages, typicalReply, warmed } from "../freshet.mjs";
import { assertSamePages, peerPages, startPeer } from "../peer.mjs";

export default async function (bench) {
  const server = await startFreshet(bench);
  const peer = await startPeer(bench);
  const freshet = await warmed(bench, server, tcpPages(bench, server));
  await assertSamePages(bench, server, peer);
  bench.report.heading(`The pages of ${bench.sample.length} readers agree with ${bench.peer.name}'s.`);

  const client = server.redis();
  const page = await typicalReply(bench, (reader) => client.call(...pageCommand(reader)));
  const bare = await bench.bare("socket", `$${Buffer.byteLength(page)}\r\n${page}\r\n`, freshet);
  const ways = await peerPages(bench, peer);
  for (const way of Object.values(ways)) await bench.once(way);

  for (const { title, pipeline, atLeast } of [
    { title: "Warm page over TCP", pipeline: 1, atLeast: 2 },
    { title: `Warm page over TCP, ${bench.options.pipeline} pipelined`, pipeline: bench.options.pipeline, atLeast: 3 },
  ]) {
    const results = await bench.compare(title, { freshet, ...ways, "bare socket": bare }, { pipeline });
    const [usual] = Object.keys(ways);
    const [cheapest] = Object.keys(ways).sort((a, b) => results[a].cpu - results[b].cpu);
    for (const name of new Set([usual, cheapest])) {
      bench.report.target(`${title}, CPU of ${name} over ours`, results[name].cpu / results.freshet.cpu, { atLeast });
    }
  }
}
