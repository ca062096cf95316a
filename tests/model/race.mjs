// A read that overlaps writes. Its page need not be that of a single moment, since the server may make it in
// several steps, but each step must fall within the read: no acknowledged write is missed, and nothing that stayed
// in the feed throughout is skipped or repeated.
import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";

export class RacingRead {
  #routes = new Set();
  #versions = new Set();
  #constant;

  constructor({ feed, query }) {
    Object.assign(this, { feed, query });
  }

  /** `progress` counts the writes sent and acknowledged so far. */
  async run(server, progress) {
    this.earliest = progress.acknowledged;
    this.page = await server.read(this.feed, this.query);
    this.latest = progress.sent;
  }

  /** To be shown the model after each number of writes. */
  observe(model, applied) {
    if (applied < this.earliest || applied > this.latest) return;
    for (const { activity, origin } of model.items(this.feed)) this.#routes.add(`${activity.id} from ${origin}`);
    for (const { id } of this.page.results) this.#versions.add(`${id} ${model.activities.get(id)?.content.revision}`);
    const selected = new Set(model.select(this.feed, { ...this.query, offset: 0 }).items.map((item) => item.activity));
    this.#constant = [...(this.#constant ?? selected)].filter((activity) => selected.has(activity));
  }

  check(model) {
    const { results, next } = this.page;
    const read = `${this.feed} ${JSON.stringify(this.query)}, during writes ${this.earliest} to ${this.latest},`;

    for (const { id, origin, revision } of results) {
      assert.ok(this.#routes.has(`${id} from ${origin}`), `${read} has ${id} from ${origin}`);
      assert.ok(this.#versions.has(`${id} ${revision}`), `${read} has ${id} at revision ${revision}`);
    }
    const shown = results.map(({ id }) => model.activities.get(id).position);
    assert.ok(isDeepStrictEqual(shown, [...new Set(shown)].sort().reverse()), `${read} is out of order: ${shown}`);

    const isCovered = (position) =>
      (!this.query.offset || position <= shown[0]) && (next === "" || position >= shown.at(-1));
    const skipped = this.#constant.find(({ position }) => isCovered(position) && !shown.includes(position));
    assert.ok(!skipped, `${read} lacks ${skipped?.id}`);
  }
}
