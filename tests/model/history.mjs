// Plays one random history against a server and the model, comparing as it goes.
import assert from "node:assert/strict";
import { range } from "../support/index.mjs";
import { Groups } from "./groups.mjs";
import { Model } from "./model.mjs";
import { RacingRead } from "./race.mjs";
import { Workload } from "./workload.mjs";

const STEPS_PER_EPISODE = 25;

const describe = ({ id, foreign_id, time }, { verb, revision }, origin) =>
  `${time} ${id} ${foreign_id} ${verb} revision ${revision} from ${origin}`;

const summarize = (page) => ({
  items: page.results.map((activity) => describe(activity, activity, activity.origin)),
  more: page.next !== "",
});

const expectedPage = ({ items, limit }, number) => ({
  items: items
    .slice(number * limit, (number + 1) * limit)
    .map(({ activity, origin }) => describe(activity, activity.content, origin)),
  more: items.length > (number + 1) * limit,
});

const summarizeGroups = (page) => ({
  groups: page.results.map((group) => ({
    key: group.group,
    size: group.activity_count,
    times: [group.updated_at, group.created_at],
    flags: [group.is_seen, group.is_read],
    shown: group.activities.map((activity) => describe(activity, activity, activity.origin)),
  })),
  counts: [page.unseen, page.unread],
});

const expectedGroups = (feed, all, shown) => ({
  groups: shown.map(({ key, items, seen, read }) => ({
    key,
    size: items.length,
    times: [items[0].activity.time, items.at(-1).activity.time],
    flags: [seen, read],
    shown: expectedPage({ items, limit: 15 }, 0).items,
  })),
  counts: ["seen", "read"].map((flag) => (feed.startsWith("bell") ? all.filter((g) => !g[flag]).length : undefined)),
});

export class History {
  /** The server's counters, summed over its restarts. */
  totals = { warm: 0, cold: 0, pushes: 0, evictions: 0 };
  /** What was done, for the report of a failure. */
  log = [];
  /** By key. */
  #groupIds = new Map();

  /** `nextConfig` gives the configuration for each restart. */
  constructor(server, random, groups, nextConfig) {
    Object.assign(this, { server, random, nextConfig, redis: server.redis() });
    this.model = new Model(groups);
    this.groups = new Groups(this.model);
    this.workload = new Workload(random, this.model);
  }

  async play(steps) {
    for (let step = 1; step <= steps; step++) {
      await this[this.random.weighted({ writeThenRead: 84, writeUnread: 8, burst: 6, restart: 1, checkAll: 1 })]();
      if (step % STEPS_PER_EPISODE === 0) await this.episode();
    }
    await this.checkAll();
    await this.restart();
    await this.checkAll();
    await this.#count();
  }

  async episode() {
    this.workload.enterSmallWorld();
    for (const write of this.workload.burial()) {
      write.apply(...(await this.#send(write)));
      for (const feed of this.workload.readers)
        await this.#check({ feed, query: { limit: this.random.pick([2, 25]) } });
    }
    for (let i = 0; i < 8; i++) await this[this.random.weighted({ writeThenRead: 7, burst: 1 })]();
    await this.checkAll();
    this.workload.enterWideWorld();
  }

  async writeThenRead() {
    await this.#write();
    for (let i = 0; i < 4; i++) await this.#check(this.workload.read());
    await this.#checkGroups(this.workload.groupedRead());
  }

  /** Lets changes pile up behind inboxes that nobody is reading. */
  async writeUnread() {
    for (let i = this.random.between(2, 10); i > 0; i--) await this.#write();
  }

  async restart() {
    await this.#count();
    this.redis.disconnect();
    await (this.random.chance(0.3) ? this.server.kill() : this.server.stop());
    const config = this.nextConfig();
    this.log.push(`restart with ${JSON.stringify(config)}`);
    await this.server.start({ config });
    this.redis = this.server.redis();
    await this.burst(); // while every cache is still loading
  }

  /** Reads race with writes, which share a connection so that their order is known. Settled pages are exact. */
  async burst() {
    // A retarget is planned for the present state, and the writes ahead of it could make it invalid.
    const writes = range(this.random.between(4, 16), (i) => this.workload.writes(i > 0 ? ["retarget"] : [])).flat();
    const readers = range(4, () => range(6, () => new RacingRead(this.workload.read())));
    const pipelined = this.random.chance(0.5);
    const progress = { sent: 0, acknowledged: 0 };

    const sendWrites = async () => {
      const replies = [];
      for (const write of writes) {
        progress.sent++;
        replies.push(this.#send(write).finally(() => progress.acknowledged++));
        if (!pipelined) await replies.at(-1);
      }
      return Promise.all(replies);
    };
    const sendReads = async (reads) => {
      for (const read of reads) await read.run(this.server, progress);
    };
    this.log.push(`a burst of ${writes.length} writes${pipelined ? ", pipelined" : ""}:`);
    const [replies] = await Promise.all([sendWrites(), ...readers.map(sendReads)]);

    this.#checkRace(writes, replies, readers.flat());
    for (const feed of new Set(readers.flat().map((read) => read.feed))) {
      await this.#check({ feed, query: { limit: this.random.pick([3, 25, 1000]) } });
    }
  }

  async checkAll() {
    for (const feed of this.workload.feeds) {
      const query = { limit: this.random.pick([20, 50, 1000]), offset: 0 };
      if (this.workload.grouped.includes(feed)) await this.#checkGroups({ feed, query });
      else await this.#check({ feed, query }, Infinity);

      const following = this.model.following(feed);
      const followers = this.workload.feeds.filter((other) => this.model.following(other).includes(feed));
      const { results } = await this.server.get("stats/follow/", { following: feed, followers: feed });
      assert.deepEqual((await this.server.following(feed)).sort(), following.sort());
      assert.deepEqual((await this.server.followers(feed)).sort(), followers.sort());
      assert.deepEqual([results.following.count, results.followers.count], [following.length, followers.length]);
    }
  }

  #checkRace(writes, replies, reads) {
    for (let applied = 0; applied <= writes.length; applied++) {
      if (applied > 0) writes[applied - 1].apply(...replies[applied - 1]);
      for (const read of reads) read.observe(this.model, applied);
    }
    for (const read of reads) read.check(this.model);
  }

  async #check({ feed, query }, mostPages = this.random.pick([1, 1, 1, 2, 5])) {
    const selected = this.model.select(feed, query);
    const options = Object.entries(query).filter(([, value]) => value !== undefined);

    this.log.push(`read ${feed} ${JSON.stringify(query)}`);
    let page = await (this.random.chance(0.5)
      ? this.server.read(feed, query)
      : this.redis.json("FEED.GET", feed, ...options.flat()));
    for (let number = 0; ; number++) {
      assert.deepEqual(summarize(page), expectedPage(selected, number));
      if (page.next === "" || number + 1 >= mostPages) return;
      this.log.push(`read ${page.next}`);
      page = await this.server.get(page.next);
    }
  }

  /** Reads up to four pages, of which the first may mark. */
  async #checkGroups({ feed, query, marks = {} }) {
    let all = this.groups.list(feed, query.verb);
    let first = query.offset;
    const shown = () => all.slice(first, first + query.limit);
    const marking = { ...query };

    for (const [flag, how] of Object.entries(marks).filter(([, given]) => given)) {
      const some = all.filter(({ key }) => this.#groupIds.has(key) && this.random.chance(0.3));
      marking[`mark_${flag}`] = how === "some" ? some.map(({ key }) => this.#groupIds.get(key)).join() : how;
      this.groups.mark(feed, flag, { true: all, current: shown(), some }[how], how === true && !query.verb);
    }
    this.log.push(`read ${feed} ${JSON.stringify(marking)}`);
    let page = await this.server.read(feed, marking);
    for (let number = 1; ; number++) {
      assert.deepEqual(summarizeGroups(page), expectedGroups(feed, all, shown()));
      for (const { group, id } of page.results) {
        assert.equal(id, this.#groupIds.get(group) ?? id, "a group keeps its id");
        this.#groupIds.set(group, id);
      }
      first += query.limit;
      assert.equal(page.next !== "", query.limit > 0 && first < all.length);
      if (page.next === "" || number === 4) return;
      all = this.groups.list(feed, query.verb);
      page = await this.server.get(page.next);
    }
  }

  async #write() {
    for (const write of this.workload.writes()) write.apply(...(await this.#send(write)));
  }

  #send({ commands }) {
    this.log.push(...commands.map((words) => JSON.stringify(words)));
    return Promise.all(commands.map((words) => this.redis.json(...words)));
  }

  async #count() {
    const { reads, pushes, memory } = await this.redis.json("SERVER.STATUS");
    const counters = { ...reads, pushes, evictions: memory.evictions };
    for (const name of Object.keys(this.totals)) this.totals[name] += counters[name];
  }
}
