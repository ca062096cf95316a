// The groups of aggregated and notification feeds, and their marks, on top of the model's flat items.

/** Each format beside the key that it makes. The bell has at most 62 keys, so none of its marks is pruned. */
const KEYS = {
  bell: ({ content, time }) => (content.verb === "post" ? time.slice(17, 19) : content.verb),
  bundle: ({ content, time }) => `${content.verb} ${time.slice(11, 16)}`,
};

export const groupedWith = (inbox) => ({
  bell: {
    kind: "notification",
    format: "{% if verb == 'post' %}{{ time.strftime('%S') }}{% else %}{{ verb }}{% endif %}",
    window: 40,
    own: "user",
    inbox,
  },
  bundle: { kind: "aggregated", format: "{{ verb }} {{ time.strftime('%R') }}", window: 300, inbox },
});

const FLAGS = ["seen", "read"];
const EVERY_GROUP = null;

export class Groups {
  /** From [feed, flag, key], as JSON, to the model's time when it was so marked. */
  #marks = new Map();

  constructor(model) {
    this.model = model;
  }

  /** Every group that a read with this `verb` lists, newest first, as { key, items, seen, read }. */
  list(feed, verb) {
    const kind = feed.split(":")[0];
    const window = this.model.items(feed).slice(0, this.model.groups[kind].window);
    const groups = new Map();

    for (const item of window.filter(({ activity }) => !verb || verb.split(",").includes(activity.content.verb))) {
      const key = KEYS[kind](item.activity);
      if (!groups.has(key)) groups.set(key, { key, items: [] });
      groups.get(key).items.push(item);
    }
    for (const group of kind === "bell" ? groups.values() : []) {
      for (const flag of FLAGS) {
        const marked = [EVERY_GROUP, group.key].map((key) => this.#marks.get(JSON.stringify([feed, flag, key])) ?? 0);
        group[flag] = group.items.every(({ arrival }) => arrival <= Math.max(...marked));
      }
    }
    return [...groups.values()];
  }

  /** `chosen` comes from `list`. With `everything`, the mark also covers what lies past the window. */
  mark(feed, flag, chosen, everything) {
    for (const { key } of chosen.filter((group) => group[flag] === false)) {
      this.#marks.set(JSON.stringify([feed, flag, everything ? EVERY_GROUP : key]), this.model.now);
    }
  }
}
