/** The two flat groups of the shipped configuration, to spread into a test's own. */
export const FEEDS = {
  user: { read: "any", write: "owner" },
  timeline: { read: "owner", write: "owner" },
};

/** A well-formed activity id that no test's activity has. */
export const UNKNOWN_ID = "5a1c0000-0000-11ea-8000-000000000001";

export const range = (count, make = (i) => i) => Array.from({ length: count }, (_, i) => make(i));

/** A Date or milliseconds since 1970, in the form of an activity's `time`. */
export const timeOf = (date) => new Date(date).toISOString().replace("Z", "000");

/** The time this many seconds into 2020. */
export const at = (seconds) => timeOf(Date.UTC(2020, 0, 1) + seconds * 1000);

/** An activity that tests recognise by its `object`. */
export const note = (object, fields) => ({ actor: "ann", verb: "post", object, ...fields });

/** A note with a fixed identity, so that it can be edited, retargeted or added again. */
export const noteAt = (object, seconds, fields) => note(object, { foreign_id: object, time: at(seconds), ...fields });

/** Notes `${prefix}0` and onwards, one second apart and oldest first. */
export const notes = (count, prefix = "n", start = 0) => range(count, (i) => noteAt(`${prefix}${i}`, start + i));

export const objectsOf = (page) => page.results.map((activity) => activity.object);
