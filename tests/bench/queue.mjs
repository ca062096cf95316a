// freshet's notification queue as a contender.
import { range, timeOf } from "../support/fixtures.mjs";
import { overTcp, startFreshet } from "./freshet.mjs";

export const USERS = 10_000;

const NEWS = `return {
  reasons = { news = { subject = "News of {{item}}", methods = { in_app = {} } } },
  on_activity = function(activity, feed)
    if activity.verb ~= "announce" then return nil end
    return { notify = { { followers = feed.name, reason = "news", attributes = { item = activity.object } } } }
  end,
}`;

const CONFIG = { feeds: { notification: { kind: "notification" } }, scripts: ["./news.lua"] };

/** With an empty queue, unless given `data`. */
export const startQueue = (bench, data = bench.newData()) =>
  startFreshet(bench, { data, config: CONFIG, files: { "news.lua": NEWS } });

/** `due` is in milliseconds since 1970. */
export const notification = (index, due) => ({
  user_id: `u${(index * 7919) % USERS}`,
  from_user_id: `u${index % USERS}`,
  reason: "news",
  scheduled_for: timeOf(due),
  additional_attributes: { item: `item:${index % 1000}` },
});

/** A contender whose requests each add one row. */
export const enqueuer = (bench, server, count, due) =>
  overTcp(
    bench,
    server,
    range(count, (i) => ["NOTIFICATION.ADD", JSON.stringify(notification(i, due))]),
  );

export const tomorrow = () => Date.now() + 86_400_000;
