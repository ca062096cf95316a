// Random writes and reads in a small world, where feeds overlap often.
//
// A write is { commands, apply }: TCP commands that make one change, and a function of their replies that
// makes the same change in the model.
import assert from "node:assert/strict";
import { at, range } from "../support/index.mjs";
import { groupedWith } from "./groups.mjs";

/** The largest inbox also sets how much of each source the server keeps in memory. */
export const groupsWith = (largestInbox) => ({
  user: { inbox: largestInbox },
  tag: { inbox: 3 },
  brief: { followers_see_last: 3, inbox: largestInbox },
  timeline: { inbox: largestInbox },
  narrow: { inbox: 3 },
  uncached: { inbox: 0 },
  home: { own: "user", inbox: largestInbox },
  digest: { own: "brief", inbox: 3 },
  ...groupedWith(largestInbox),
});

const VERBS = ["post", "like", "share"];
/** More entries than the server keeps of a source, unless an inbox is larger. */
const FLOOD = 170;
const TIME_WEIGHTS = { next: 12, tied: 3, late: 3, ancient: 2, ahead: 1 };
const WRITE_WEIGHTS = {
  post: 22,
  postMany: 2,
  addToMany: 4,
  addAgain: 6,
  update: 3,
  patch: 3,
  retarget: 5,
  remove: 9,
  removeAtOrigin: 4,
  removeNewest: 2,
  removeByForeignId: 2,
  follow: 14,
  followMany: 2,
  unfollow: 13,
  unfollowMany: 1,
};

const WIDE_WORLD = {
  readers: ["timeline:a", "narrow:a", "home:a", "timeline:b", "narrow:b", "home:b", "digest:a", "uncached:a"],
  sources: ["user:a", "user:b", "brief:a", "tag:x", "user:c", "brief:b", "tag:y", "user:d", "user:e"],
  grouped: ["bell:a", "bell:b", "bundle:a"],
  weights: WRITE_WEIGHTS,
};

const identity = ({ foreign_id, time }) => ({ foreign_id, time });
const bodyOf = (activity, content) => ({ actor: "ann", object: "thing", ...identity(activity), ...content });
const option = (name, value) => (value === undefined ? [] : [name, String(value)]);

export class Workload {
  #seconds = 0;
  #serial = 0;

  constructor(random, model) {
    this.random = random;
    this.model = model;
    this.enterWideWorld();
  }

  get feeds() {
    return [...this.readers, ...this.sources, ...this.grouped];
  }

  enterWideWorld() {
    Object.assign(this, WIDE_WORLD);
  }

  /** A few new feeds of their own, so that whatever happens to a source is soon read. */
  enterSmallWorld() {
    const id = `w${++this.#serial}`;
    this.readers = ["timeline", "narrow", this.random.pick(["home", "digest"])].map((group) => `${group}:${id}`);
    this.sources = ["user", this.random.pick(["tag", "tag", "brief"])].map((group) => `${group}:${id}`);
    this.grouped = [`bell:${id}`];
    this.weights = { ...WRITE_WEIGHTS, removeAtOrigin: 14 };
  }

  /**
   * Leaves a reader showing entries that its source has long since buried under newer ones, then removes them.
   * Each write is planned when the one before it is done.
   */
  *burial() {
    const [reader, source] = [this.random.pick(this.readers), this.random.pick(this.sources)];
    const flood = () =>
      this.#add(
        source,
        range(FLOOD, () => this.#newIdentity({ next: 1 })),
        0,
      );
    const post = (times) =>
      this.#add(
        source,
        range(4, () => this.#newIdentity(times)),
        0.7,
      );

    if (this.random.chance(0.5)) {
      yield* this.sources.map((target) => this.follow({ source: reader, target }));
      yield post({ next: 1 });
      yield* this.sources.map((target) => this.unfollow({ source: reader, target, keep_history: true }));
      yield flood();
    } else {
      yield flood();
      yield* this.sources.map((target) => this.follow({ source: reader, target, activity_copy_limit: 0 }));
      yield post({ ancient: 1 });
    }
    for (const { activity } of this.model.items(reader).slice(0, 4)) yield this.#remove(source, activity);
  }

  /** One write or a few, valid in the model's present state. A kind that finds nothing to act on gives way. */
  writes(except = []) {
    const kind = this.random.weighted(this.weights);
    const writes = except.includes(kind) ? [] : [this[kind]() ?? []].flat();
    return writes.length > 0 ? writes : this.writes(except);
  }

  read() {
    const { random } = this;
    const feed = random.pick(random.chance(0.8) ? this.readers : this.sources);
    const query = { limit: random.pick([1, 2, 3, 4, 10, undefined, 100, 1000]) };
    if (random.chance(0.45)) return { feed, query };

    const shown = this.model.items(feed).map((item) => item.activity);
    for (const cursor of ["id_lt", "id_lte", "id_gt", "id_gte"].filter(() => random.chance(0.22))) {
      query[cursor] = (random.chance(0.75) ? random.pickEarly(shown) : this.#anyActivity())?.id;
    }
    if (random.chance(0.3)) query.offset = random.pick([1, 2, 3, 7, 40]);
    if (random.chance(0.3)) query.verb = random.some(VERBS, 2).join();
    return { feed, query };
  }

  /** A mark is true, "current" or "some", for which the history picks ids. */
  groupedRead() {
    const { random } = this;
    const query = { limit: random.pick([0, 1, 2, 5, 25, 1000]), offset: random.pick([0, 0, 0, 1, 4]) };
    const mark = () => (random.chance(0.3) ? random.pick([true, "current", "some"]) : undefined);
    if (random.chance(0.2)) query.verb = random.some(VERBS, 2).join();
    return { feed: random.pick(this.grouped), query, marks: { seen: mark(), read: mark() } };
  }

  post() {
    return this.#add(this.#writtenFeed(), [this.#newIdentity()]);
  }

  /** Long feeds, so that pages reach below whatever is kept in memory. */
  postMany() {
    const count = this.random.pick([2, 5, 20, 40, 80, FLOOD]);
    return this.#add(
      this.#writtenFeed(),
      range(count, () => this.#newIdentity()),
      0.05,
    );
  }

  addAgain() {
    const activity = this.#anyActivity();
    if (!activity) return undefined;
    const holders = this.feeds.filter((feed) => this.model.feed(feed).entries.has(activity));
    return this.#add((this.random.chance(0.6) && this.random.pick(holders)) || this.#writtenFeed(), [activity]);
  }

  addToMany() {
    const activity = (this.random.chance(0.3) && this.#anyActivity()) || this.#newIdentity();
    const content = this.#newContent();
    const feeds = this.random.some(this.feeds, 4);
    return {
      commands: [
        ["FEED.ADD_TO_MANY", { activity: bodyOf(activity, content), feeds }],
        ["ACTIVITY.GET", "FOREIGN_IDS", activity.foreign_id, "TIMESTAMPS", activity.time],
      ],
      apply: (_, { results }) => this.model.addToMany(feeds, this.#stored(activity, results[0], content)),
    };
  }

  update() {
    const activity = this.#anyActivity();
    const content = this.#newContent();
    return (
      activity && {
        commands: [["ACTIVITY.UPDATE", { activities: [bodyOf(activity, content)] }]],
        apply: () => this.model.store(activity, content),
      }
    );
  }

  patch() {
    const activity = this.#anyActivity();
    const set = { revision: ++this.#serial };
    return (
      activity && {
        commands: [["ACTIVITY.PATCH", { id: activity.id, set }]],
        apply: () => this.model.store(activity, { ...activity.content, ...set }),
      }
    );
  }

  retarget() {
    const { random, model } = this;
    const feed = this.#writtenFeed();
    const isAddedHere = (activity) => model.feed(feed).entries.get(activity).causes.has(feed);
    const activity = random.pickEarly(model.feed(feed).reaching().filter(isAddedHere));
    if (!activity) return undefined;

    const old = model.targets(feed, activity);
    const added = random.chance(0.7) ? this.#targets(feed) : [];
    const removed = old.filter((target) => !added.includes(target) && random.chance(0.6));
    const all = [...new Set([...old, ...added])].filter((target) => !removed.includes(target));
    const asDifference = added.length + removed.length > 0 && random.chance(0.5);
    const change = asDifference ? { added_targets: added, removed_targets: removed } : { new_targets: all };
    return {
      commands: [["FEED.RETARGET", feed, { ...identity(activity), ...change }]],
      apply: () => model.setTargets(feed, activity, all),
    };
  }

  remove() {
    const { feed, activity } = this.#removable();
    return activity && this.#remove(feed, activity);
  }

  removeAtOrigin() {
    const item = this.random.pickEarly(this.model.items(this.random.pick(this.readers)).filter(({ origin }) => origin));
    return item && this.#remove(item.origin, item.activity);
  }

  /** Empties the top of a feed, which is the part that caches hold. */
  removeNewest() {
    const feed = this.random.pick(this.feeds);
    const newest = this.model.items(feed).slice(0, this.random.pick([3, 4, 8, 35]));
    return newest.map((item) => this.#remove(feed, item.activity));
  }

  removeByForeignId() {
    const { feed, activity } = this.#removable();
    const matches = () =>
      [...this.model.activities.values()].filter((other) => other.foreign_id === activity.foreign_id);
    return (
      activity && {
        commands: [["FEED.REMOVE", feed, activity.foreign_id, "FOREIGN_ID", "true"]],
        apply: () => matches().forEach((match) => this.model.remove(feed, match)),
      }
    );
  }

  follow({ source, target, activity_copy_limit: limit } = this.#newFollow()) {
    return {
      commands: [["FEED.FOLLOW", source, target, ...option("ACTIVITY_COPY_LIMIT", limit)]],
      apply: () => this.model.follow(source, target, limit),
    };
  }

  followMany() {
    const follows = range(this.random.between(2, 4), () => this.#newFollow());
    return {
      commands: [["FEED.FOLLOW_MANY", follows]],
      apply: () => follows.forEach((one) => this.model.follow(one.source, one.target, one.activity_copy_limit)),
    };
  }

  unfollow({ source, target, keep_history } = this.#oldFollow()) {
    return {
      commands: [["FEED.UNFOLLOW", source, target, ...option("KEEP_HISTORY", keep_history)]],
      apply: () => this.model.unfollow(source, target, keep_history),
    };
  }

  unfollowMany() {
    const follows = range(this.random.between(2, 4), () => this.#oldFollow());
    return {
      commands: [["FEED.UNFOLLOW_MANY", follows]],
      apply: () => follows.forEach((one) => this.model.unfollow(one.source, one.target, one.keep_history)),
    };
  }

  #add(feed, activities, chanceOfTargets = 0.35) {
    const adds = activities.map((activity) => ({
      activity,
      content: this.#newContent(),
      to: this.random.chance(chanceOfTargets) ? this.#targets(feed) : [],
    }));
    const bodies = adds.map(({ activity, content, to }) => ({ ...bodyOf(activity, content), to }));
    return {
      commands: [["FEED.ADD", feed, bodies.length === 1 ? bodies[0] : { activities: bodies }]],
      apply: (reply) => {
        for (const [i, { activity, content, to }] of adds.entries()) {
          this.model.add(feed, this.#stored(activity, reply.activities?.[i] ?? reply, content), to);
        }
      },
    };
  }

  /** Only the id is taken from the server. */
  #stored(sent, reply, content) {
    assert.deepEqual(identity(reply), identity(sent));
    assert.equal(reply.id, sent.id ?? reply.id, "an activity keeps its id");
    return this.model.store(reply, content);
  }

  #remove(feed, activity) {
    return { commands: [["FEED.REMOVE", feed, activity.id]], apply: () => this.model.remove(feed, activity) };
  }

  #removable() {
    const feed = this.random.pick(this.feeds);
    const isShown = this.random.chance(0.85);
    return { feed, activity: isShown ? this.random.pickEarly(this.model.items(feed))?.activity : this.#anyActivity() };
  }

  #newIdentity(times = TIME_WEIGHTS) {
    const { random } = this;
    const seconds = {
      next: () => ++this.#seconds,
      tied: () => this.#seconds,
      late: () => this.#seconds - random.between(1, 15),
      ancient: () => random.between(-20, this.#seconds),
      ahead: () => this.#seconds + random.between(1, 15),
    }[random.weighted(times)]();
    const namesake = random.chance(0.05) && this.#anyActivity();
    return { foreign_id: namesake ? namesake.foreign_id : `f${++this.#serial}`, time: at(seconds) };
  }

  #newContent() {
    return { verb: this.random.pickEarly(VERBS), revision: ++this.#serial };
  }

  #anyActivity() {
    return this.random.pickEarly([...this.model.activities.values()].reverse());
  }

  #writtenFeed() {
    return this.random.pick(this.random.chance(0.88) ? this.sources : this.readers);
  }

  #targets(feed) {
    return this.random.some(this.random.chance(0.7) ? this.sources : this.feeds, 3).filter((target) => target !== feed);
  }

  #newFollow() {
    const source = this.random.pick(this.random.chance(0.9) ? [...this.readers, ...this.grouped] : this.sources);
    const target = this.#writtenFeed();
    const activity_copy_limit = this.random.pick([undefined, undefined, 0, 0, 1, 2, 5, 30, 1000]);
    return source === target ? this.#newFollow() : { source, target, activity_copy_limit };
  }

  /** Likelier to hit a follow the more there are, which holds follower counts near the hybrid threshold. */
  #oldFollow() {
    const { source, target } = this.#newFollow();
    const known = [...this.model.feed(source).windows.keys()];
    const chosen = this.random.chance(known.length / 6) ? this.random.pick(known) : target;
    return { source, target: chosen, keep_history: this.random.pick([undefined, false, true, true]) };
  }
}
