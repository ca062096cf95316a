import { FEEDS, noteAt, startServer } from "../support/index.mjs";

export const BELL = "notification:bob";

/** A server whose notification feeds have these settings, and whose one script is `script`. */
export function startWith(t, settings, script = "return {}") {
  const notification = { kind: "notification", read: "owner", write: "any", ...settings };
  return startServer(t, {
    config: { feeds: { ...FEEDS, notification }, scripts: ["./rules.lua"] },
    files: { "rules.lua": script },
  });
}

/** An activity for a feed that is grouped by verb, which also makes its name: act("a", 3) is "a3". */
export const act = (verb, seconds, fields) => noteAt(`${verb}${seconds}`, seconds, { verb, ...fields });

export const BY_VERB = { format: "{{ verb }}" };

export const keysOf = (page) => page.results.map((group) => group.group);

export const membersOf = (page) =>
  Object.fromEntries(page.results.map((group) => [group.group, group.activities.map(({ object }) => object)]));

export const idsOf = (page) => Object.fromEntries(page.results.map((group) => [group.group, group.id]));

/** Such as { a: "seen", b: "seen read", c: "" }. */
export const flagsOf = (page) =>
  Object.fromEntries(
    page.results.map((group) => [group.group, ["seen", "read"].filter((flag) => group[`is_${flag}`]).join(" ")]),
  );

export const countsOf = ({ unseen, unread }) => [unseen, unread];
