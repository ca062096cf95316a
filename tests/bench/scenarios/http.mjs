// A warm page over HTTP, against evhttp alone sending the same headers and body.
import { httpPages, pageRequest, startFreshet, typicalReply, warmed } from "../freshet.mjs";

async function readResponse(server, reader) {
  const socket = await server.socket("http");
  await socket.send(pageRequest(reader).replace(/\r\n$/, "Connection: close\r\n\r\n"));
  return (await socket.rest()).replace("Connection: close\r\n", "");
}

export default async function (bench) {
  const server = await startFreshet(bench);
  const freshet = await warmed(bench, server, httpPages(bench, server));
  const response = await typicalReply(bench, (reader) => readResponse(server, reader));
  const bare = await bench.bare("evhttp", response, freshet);

  const results = await bench.compare("Warm page over HTTP", { freshet, "bare evhttp": bare });
  const ratio = results.freshet.rate / results["bare evhttp"].rate;
  bench.report.target("Warm page over HTTP, our rate over bare evhttp's", ratio, { atLeast: 0.8, saturated: results });
}
