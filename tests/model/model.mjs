// What every feed holds, worked out the slow and obvious way: no cache, no index and no fan-out.

const DEFAULT_COPY_LIMIT = 100;
const DEFAULT_PAGE_SIZE = 25;
const ADDED_TO_MANY = Symbol("add_to_many");

/** Text that sorts as positions do: by time, then by the part of the id that is not the time. */
const positionOf = (activity) => `${activity.time} ${activity.id.slice(19)}`;
const newestFirst = (a, b) => (a.position < b.position ? 1 : -1);
const reachesFollowers = (entry) => [...entry.causes].some((cause) => cause !== ADDED_TO_MANY);

class Feed {
  /** Activity to { arrival, causes }. A cause is the feed whose add put it here, or ADDED_TO_MANY. */
  entries = new Map();
  /** Target's name to a list of { floor, opened, closed }. */
  windows = new Map();
  tombstones = new Set();

  reaching() {
    return [...this.entries.keys()]
      .filter((activity) => reachesFollowers(this.entries.get(activity)))
      .sort(newestFirst);
  }
}

export class Model {
  /** By id, in order of first arrival. */
  activities = new Map();
  #feeds = new Map();
  #now = 0;

  constructor(groups) {
    this.groups = groups;
  }

  /** Counts arrivals and follows. */
  get now() {
    return this.#now;
  }

  feed(name) {
    if (!this.#feeds.has(name)) this.#feeds.set(name, new Feed());
    return this.#feeds.get(name);
  }

  /** Stores or overwrites an activity. `content` is what edits may change. */
  store({ id, foreign_id, time }, content) {
    if (!this.activities.has(id)) this.activities.set(id, { id, foreign_id, time, position: positionOf({ id, time }) });
    return Object.assign(this.activities.get(id), { content });
  }

  add(name, activity, to) {
    this.#place(name, activity, name);
    this.setTargets(name, activity, to);
  }

  addToMany(names, activity) {
    for (const name of names) this.#place(name, activity, ADDED_TO_MANY);
  }

  /** The other feeds that hold the activity because it was added to this one. */
  targets(name, activity) {
    const isTarget = (other) => other !== name && this.feed(other).entries.get(activity)?.causes.has(name);
    return [...this.#feeds.keys()].filter(isTarget);
  }

  setTargets(name, activity, to) {
    for (const target of this.targets(name, activity).filter((old) => !to.includes(old))) {
      const { entries } = this.feed(target);
      entries.get(activity).causes.delete(name);
      if (entries.get(activity).causes.size === 0) entries.delete(activity);
    }
    for (const target of to) this.#place(target, activity, name);
  }

  remove(name, activity) {
    this.feed(name).entries.delete(activity);
    this.setTargets(name, activity, []);
    if (this.#followedRoutes(name, { beyondLast: true }).has(activity)) this.feed(name).tombstones.add(activity);
  }

  following(name) {
    return [...this.feed(name).windows].filter(([, list]) => list.at(-1).closed === Infinity).map(([target]) => target);
  }

  follow(name, target, copyLimit = DEFAULT_COPY_LIMIT) {
    if (this.following(name).includes(target)) return;
    const { windows } = this.feed(name);
    const floor = copyLimit === 0 ? "above all" : (this.feed(target).reaching()[copyLimit - 1]?.position ?? "");
    windows.set(target, [...(windows.get(target) ?? []), { floor, opened: ++this.#now, closed: Infinity }]);
  }

  unfollow(name, target, keepHistory) {
    const { windows } = this.feed(name);
    if (!keepHistory) windows.delete(target);
    else if (this.following(name).includes(target)) windows.get(target).at(-1).closed = ++this.#now;
  }

  /** Every { activity, origin, arrival } of a feed, newest first. It arrived with the earliest of its routes. */
  items(name) {
    const { entries, tombstones } = this.feed(name);
    const routes = this.#followedRoutes(name);
    for (const activity of tombstones) routes.delete(activity);
    for (const [activity, { arrival }] of entries) {
      routes.set(activity, { origin: null, arrival: Math.min(arrival, routes.get(activity)?.arrival ?? Infinity) });
    }
    return [...routes.keys()].sort(newestFirst).map((activity) => ({ activity, ...routes.get(activity) }));
  }

  /** The items that a query selects from its offset on: its page, then all that `next` leads to. */
  select(name, { id_lt, id_lte, id_gt, id_gte, verb, offset = 0, limit = DEFAULT_PAGE_SIZE }) {
    const at = (id) => this.activities.get(id).position;
    const isSelected = ({ activity: { position, content } }) =>
      (!id_lt || position < at(id_lt)) &&
      (!id_lte || position <= at(id_lte)) &&
      (!id_gt || position > at(id_gt)) &&
      (!id_gte || position >= at(id_gte)) &&
      (!verb || verb.split(",").includes(content.verb));
    return { items: this.items(name).filter(isSelected).slice(offset), limit };
  }

  #place(name, activity, cause) {
    const { entries } = this.feed(name);
    if (!entries.has(activity)) entries.set(activity, { arrival: ++this.#now, causes: new Set() });
    const entry = entries.get(activity);
    if (cause !== ADDED_TO_MANY && !reachesFollowers(entry)) entry.arrival = ++this.#now;
    entry.causes.add(cause);
  }

  /**
   * Each activity that follows or `own` bring to a feed, with the lowest-named source and the first arrival.
   * `beyondLast` includes those that only followers_see_last keeps out of sight.
   */
  #followedRoutes(name, { beyondLast = false } = {}) {
    const [group, id] = name.split(":");
    const routes = new Map();
    const offer = (activity, origin, arrival) => {
      const other = routes.get(activity) ?? { origin, arrival };
      routes.set(activity, { origin: [origin, other.origin].sort()[0], arrival: Math.min(arrival, other.arrival) });
    };

    for (const [source, windows] of this.feed(name).windows) {
      const last = beyondLast ? undefined : this.groups[source.split(":")[0]].followers_see_last;
      for (const activity of this.feed(source).reaching().slice(0, last)) {
        const { arrival } = this.feed(source).entries.get(activity);
        const admits = ({ floor, opened, closed }) =>
          arrival < opened ? activity.position >= floor : arrival < closed;
        for (const { opened } of windows.filter(admits)) offer(activity, source, Math.max(arrival, opened));
      }
    }
    if (this.groups[group].own) {
      const own = `${this.groups[group].own}:${id}`;
      for (const [activity, { arrival }] of this.feed(own).entries) offer(activity, own, arrival);
    }
    return routes;
  }
}
