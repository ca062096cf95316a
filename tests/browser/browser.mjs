// Serves app.jsx from an origin of its own, and opens it in headless Chromium.
import { execFileSync } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { chromium } from "playwright-core";
import { channelOf } from "../live/listeners.mjs";
import { KEY, userToken } from "../support/index.mjs";

const PAGE = `<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="app.css">
<main></main><script src="app.js"></script>`;

const PATIENCE = 20_000;

const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--no-proxy-server",
  // Also stops what request routing does not see: WebSockets, and the browser's own calls.
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

async function serveApp(t) {
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL("app.jsx", import.meta.url))],
    bundle: true,
    write: false,
    outdir: "/",
    define: { global: "window", "process.env.NODE_ENV": '"production"' },
  });
  const files = new Map([["/app.html", PAGE], ...outputFiles.map(({ path, text }) => [path, text])]);
  const site = createServer((request, response) => {
    const [path] = request.url.split("?");
    const type = { html: "text/html", js: "text/javascript", css: "text/css" }[path.split(".").pop()];
    if (files.has(path)) response.writeHead(200, { "content-type": `${type}; charset=utf-8` }).end(files.get(path));
    else response.writeHead(404).end();
  });
  await once(site.listen(0, "127.0.0.1"), "listening");
  t.after(() => site.close().closeAllConnections());
  return `http://127.0.0.1:${site.address().port}/app.html`;
}

/** Gives a function that resolves once the server has confirmed a subscription, by whichever transport. */
function watchSubscriptions(page, server) {
  const channels = new Set();
  const events = new EventEmitter();
  const inspect = (text) => {
    for (const { channel, successful, subscription } of JSON.parse(text.match(/\[.*\]/s)?.[0] ?? "[]")) {
      if (channel === "/meta/subscribe" && successful) channels.add(subscription);
    }
    events.emit("reply");
  };
  page.on("websocket", (socket) => socket.on("framereceived", ({ payload }) => inspect(payload)));
  page.on("response", (response) => {
    // A reply that a reload cuts short has no body.
    if (response.url().startsWith(`${server.url}/faye`)) response.text().then(inspect, () => {});
  });
  return async (feed) => {
    const signal = AbortSignal.timeout(PATIENCE);
    while (!channels.has(channelOf(feed))) await once(events, "reply", { signal });
  };
}

/**
 * Resolves to `signIn(server, user)`, which gives a page with two additions: `subscribed(feed)`, and `faults`,
 * the page's exceptions and the server's refusals.
 */
export async function startBrowser(t) {
  const app = await serveApp(t);
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: FLAGS });
  t.after(() => browser.close());

  return async (server, user) => {
    const page = await browser.newPage();
    Object.assign(page, { faults: [], subscribed: watchSubscriptions(page, server) });
    page.setDefaultTimeout(PATIENCE);
    await page.route(
      ({ hostname }) => hostname !== "127.0.0.1",
      (route) => route.abort(),
    );
    page.on("pageerror", (error) => page.faults.push(error.message));
    page.on("response", (response) => {
      const url = response.url();
      if (url.startsWith(server.url) && response.status() >= 400) page.faults.push(`${response.status()} ${url}`);
    });
    await page.goto(`${app}?${new URLSearchParams({ url: server.url, key: KEY, token: userToken(user) })}`);
    return page;
  };
}
