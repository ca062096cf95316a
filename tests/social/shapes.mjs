import { randomUUID } from "node:crypto";
import { FEEDS, userToken } from "../support/index.mjs";

export const USER_KEYS = ["id", "data", "created_at", "updated_at"];
export const ENTRY_KEYS = [...USER_KEYS, "collection", "foreign_id"];
export const ACTIVITY_KEYS = ["id", "actor", "verb", "object", "target", "foreign_id", "time", "origin"];
export const REACTION_KEYS = [
  ...USER_KEYS,
  ...["kind", "activity_id", "user_id", "user", "parent", "latest_children", "children_counts"],
];
export const ZONED_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z$/;

export const MISSING = { status: 404, code: 16 };
export const TAKEN = { status: 409 };
export const ALL_REACTIONS = { withReactionCounts: true, withRecentReactions: true, withOwnReactions: true };

/** Options for startServer. `inbox` is a flat group that anyone may add to. */
export const withScript = (source) => ({
  config: { feeds: { ...FEEDS, inbox: { read: "owner", write: "any" } }, scripts: ["./test.lua"] },
  files: { "test.lua": source },
});
export const WITH_INBOX = withScript("return {}");

export const withoutDuration = ({ duration, ...rest }) => rest;
export const idsOf = (items) => items.map((item) => item.id);

export const dangling = (reference, type) => ({
  error: "ReferenceNotFound",
  reference,
  reference_type: type,
  id: reference.slice(3),
});

export const clientOf = (server, user) => server.stream(userToken(user));

/** Adds a reaction with the server's secret. `to` is an activity, a reaction, or undefined for no stored one. */
export const react = (server, user, kind, to, fields) =>
  server.post("reaction/", {
    user_id: user,
    kind,
    ...(to?.kind ? { parent: to.id } : { activity_id: to?.id ?? randomUUID() }),
    ...fields,
  });

/** One after another, so that the order is known. Returns the results newest first. */
export async function inOrder(count, make) {
  const made = [];
  for (let i = 0; i < count; i++) made.unshift(await make(i));
  return made;
}

export const enriched = async (api, activity, query) =>
  (await api.get("enrich/activities/", { ids: activity.id, ...query })).results[0];
