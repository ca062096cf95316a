// The HTTP API as one caller sees it. Paths are relative to /api/v1.0/ unless they begin with a slash.
import assert from "node:assert/strict";
import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { text as readText } from "node:stream/consumers";
import { objectsOf } from "./fixtures.mjs";

const feedPath = (feed) => `feed/${feed.split(":").map(encodeURIComponent).join("/")}/`;

export class Api {
  /** `endpoint` has `httpPort` and `agent`, which change at a restart. A null token sends no credentials. */
  constructor(endpoint, token) {
    this.endpoint = endpoint;
    this.token = token;
  }

  /** The same calls, made with another token. */
  as(token) {
    return new Api(this.endpoint, token);
  }

  /** Resolves to { status, headers, text, body } whatever the status. A string or Buffer body goes as it is. */
  async request(method, path, { query = {}, body, headers } = {}) {
    const search = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value !== undefined)));
    const bytes = typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body);
    const outgoing = httpRequest({
      host: "127.0.0.1",
      port: this.endpoint.httpPort,
      agent: this.endpoint.agent,
      method,
      path: `${path.startsWith("/") ? "" : "/api/v1.0/"}${path}${search && `?${search}`}`,
      headers: {
        ...(this.token !== null && { authorization: `Bearer ${this.token}` }),
        ...(bytes !== undefined && { "content-type": "application/json", "content-length": Buffer.byteLength(bytes) }),
        ...headers,
      },
    });
    const [response] = await once(outgoing.end(bytes), "response");
    const text = await readText(response);
    const isJson = text !== "" && /json/.test(response.headers["content-type"]);
    return {
      status: response.statusCode,
      headers: response.headers,
      text,
      body: isJson ? JSON.parse(text) : undefined,
    };
  }

  /** Resolves to the body. A refusal rejects, with `error` and `response` as the Stream client has them. */
  async call(method, path, options) {
    const response = await this.request(method, path, options);
    if (response.status >= 200 && response.status < 300) return response.body;
    const failure = new Error(`${method} ${path}: ${response.status} ${response.text}`);
    throw Object.assign(failure, { error: response.body, response: { status: response.status } });
  }

  get(path, query) {
    return this.call("GET", path, { query });
  }

  post(path, body, query) {
    return this.call("POST", path, { body, query });
  }

  delete(path, query) {
    return this.call("DELETE", path, { query });
  }

  add(feed, activity) {
    return this.post(feedPath(feed), activity);
  }

  async addAll(feed, activities) {
    return (await this.post(feedPath(feed), { activities })).activities;
  }

  addToMany(feeds, activity) {
    return this.post("feed/add_to_many/", { activity, feeds });
  }

  remove(feed, id, query) {
    return this.delete(`${feedPath(feed)}${encodeURIComponent(id)}/`, query);
  }

  retarget(feed, change) {
    return this.post(`${feedPath(feed).replace("feed", "feed_targets")}activity_to_targets/`, change);
  }

  follow(source, target, options) {
    return this.post(`${feedPath(source)}following/`, { target, ...options });
  }

  unfollow(source, target, query) {
    return this.delete(`${feedPath(source)}following/${encodeURIComponent(target)}/`, query);
  }

  /** The names of the feeds that this one follows. */
  async following(feed, query) {
    return (await this.get(`${feedPath(feed)}following/`, query)).results.map((follow) => follow.target_id);
  }

  async followers(feed, query) {
    return (await this.get(`${feedPath(feed)}followers/`, query)).results.map((follow) => follow.feed_id);
  }

  read(feed, query) {
    return this.get(feedPath(feed), query);
  }

  /** The `object` of each activity on one page. */
  async objects(feed, query) {
    return objectsOf(await this.read(feed, query));
  }

  /** The first page and all that `next` leads to. */
  async pages(feed, query) {
    const pages = [await this.read(feed, query)];
    for (const seen = new Set(); pages.at(-1).next !== "";) {
      const { next } = pages.at(-1);
      assert.ok(!seen.has(next), `next goes round in a circle: ${next}`);
      seen.add(next);
      pages.push(await this.get(next));
    }
    return pages;
  }

  status() {
    return this.get("/admin/status");
  }
}
