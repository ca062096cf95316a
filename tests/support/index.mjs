// All that an end-to-end test needs:
//
//   const server = await startServer(t, { config: { feeds: FEEDS, scripts: [["follow_cap", { max: 1 }]] } });
//   await server.follow("timeline:bob", "user:ann");
//   await server.add("user:ann", note("hello"));
//   assert.deepEqual(await server.objects("timeline:bob"), ["hello"]);
//   await refused(server.follow("timeline:bob", "user:cy"), { status: 400, detail: /at most 1/ });
export * from "./assertions.mjs";
export * from "./fixtures.mjs";
export * from "./tokens.mjs";
export { runCli, temporaryFolder } from "./process.mjs";
export { startServer } from "./server.mjs";
export { encodeCommand } from "./socket.mjs";
