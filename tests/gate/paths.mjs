// Every way to read the secret of world.mjs. A path has `read(world, reader)`, and may have:
//   carries  what a permitted reader gets: the "activity" (the default), its "reactions", its "removal", or a "count"
//   count    takes that count from the reply
//   knowsId  the secret's id is in the request or in a visible reference, so a reply may repeat it
//   ofAnn    it reads one of Ann's feeds, and so is refused to those who may not read them
//   single   it asks for one thing, and so answers 404 if that is hidden
import { listen, Mailbox, Poller } from "../live/listeners.mjs";
import { ALL_REACTIONS } from "../social/shapes.mjs";
import { note, userToken } from "../support/index.mjs";
import { secretAt } from "./world.mjs";

const ENRICHED = { enrich: true, ...ALL_REACTIONS };
const WITH_ACTIVITY = { with_activity_data: true };
const ofAnn = true;
const knowsId = true;

const feedPath = (feed) => `feed/${feed.replace(":", "/")}/`;

// A call is the same request as an HTTP path and as a TCP command, with its options.
const page = (feed, options) => ({ path: feedPath(feed), command: ["FEED.GET", feed], options });
const count = (feed) => ({ path: `${feedPath(feed)}count/`, command: ["FEED.COUNT", feed] });
const lookup = (options) => ({ path: "activities/", command: ["ACTIVITY.GET"], options });
const reactions = (by, id, options) => ({ path: `reaction/${by}/${id}/`, command: ["REACTION.LIST", by, id], options });
const reaction = ({ id }) => ({ path: `reaction/${id}/`, command: ["REACTION.GET", id] });

const CALLS = {
  "a plain page": { ofAnn, call: () => page("wall:ann") },
  "an enriched page": { ofAnn, call: () => page("wall:ann", ENRICHED) },
  "a page of one verb": { ofAnn, call: () => page("wall:ann", { verb: "post" }) },
  "a page of chosen fields": { ofAnn, call: () => page("wall:ann", { fields: "pin,stray" }) },
  "a ranked page": { ofAnn, call: () => page("wall:ann", { ranking: "popular", withScoreVars: true }) },
  "a page between cursors": { ofAnn, call: ({ secret }) => page("wall:ann", { id_gte: secret.id, id_lte: secret.id }) },
  "a follower's page": { call: (_, reader) => page(`timeline:${reader}`) },
  "a follower's ranked page": { call: (_, reader) => page(`timeline:${reader}`, { ranking: "popular" }) },

  "a lookup by id": { call: ({ secret }) => lookup({ ids: secret.id }) },
  "an enriched lookup": { call: ({ secret }) => lookup({ ids: secret.id, ...ENRICHED }) },
  "a lookup by foreign id and time": {
    call: ({ secret }) => lookup({ foreign_ids: secret.foreign_id, timestamps: secret.time }),
  },
  "a lookup by foreign id alone": { call: ({ secret }) => lookup({ foreign_ids: secret.foreign_id }) },

  "SA: on a page": { knowsId, call: () => page("user:cy", ENRICHED) },
  "SA: in a lookup": { knowsId, call: ({ share }) => lookup({ ids: share.id, ...ENRICHED }) },
  "SA: within SA:": { knowsId, call: () => page("user:hal", ENRICHED) },
  "SA: in with_activity_data": { knowsId, call: ({ share }) => reactions("activity_id", share.id, WITH_ACTIVITY) },
  "SR: on a page": { carries: "reactions", call: () => page("user:gus", ENRICHED) },
  "SR: in a lookup": { carries: "reactions", call: ({ quote }) => lookup({ ids: quote.id, ...ENRICHED }) },
  "a reaction's target feed": { knowsId, call: () => page("user:dee", ENRICHED) },

  "reactions by activity": { carries: "reactions", call: ({ secret }) => reactions("activity_id", secret.id) },
  "reactions by activity and kind": {
    carries: "reactions",
    call: ({ secret }) => reactions("activity_id", secret.id, { kind: "comment" }),
  },
  "reactions by parent": { carries: "reactions", call: ({ comment }) => reactions("reaction_id", comment.id) },
  "reactions by user": { carries: "reactions", call: () => reactions("user_id", "dee") },
  "child reactions by user": { carries: "reactions", call: () => reactions("user_id", "flo") },
  "a reaction by id": { carries: "reactions", single: true, call: ({ comment }) => reaction(comment) },
  "a child reaction by id": { carries: "reactions", single: true, call: ({ reply }) => reaction(reply) },
  "several reactions by id": {
    carries: "reactions",
    call: ({ comment, reply }) => {
      const ids = `${comment.id},${reply.id}`;
      return { path: `reaction/get_many/?ids=${ids}`, command: ["REACTION.GET_MANY", ids] };
    },
  },
  "with_activity_data by activity": { knowsId, call: ({ secret }) => reactions("activity_id", secret.id, WITH_ACTIVITY) },
  "with_activity_data by parent": { call: ({ comment }) => reactions("reaction_id", comment.id, WITH_ACTIVITY) },

  "aggregated groups": { ofAnn, call: () => page("digest:ann") },
  "enriched aggregated groups": { ofAnn, call: () => page("digest:ann", ENRICHED) },
  "notification groups": { ofAnn, call: () => page("bell:ann") },
  "enriched notification groups": { ofAnn, call: () => page("bell:ann", ENRICHED) },
};

const COUNTS = {
  "a group's activity_count": [page("digest:ann"), ({ results }) => results[0].activity_count],
  "a group's actor_count": [page("digest:ann"), ({ results }) => results[0].actor_count],
  "the unseen count": [page("bell:ann", { limit: 0 }), (reply) => reply.unseen],
  "the unread count": [page("bell:ann"), (reply) => reply.unread],
  "a feed's count": [count("wall:ann"), (reply) => reply.count],
};
for (const [name, [call, take]] of Object.entries(COUNTS)) {
  CALLS[name] = { ofAnn, carries: "count", count: take, call: () => call };
}

const TRANSPORTS = {
  HTTP: (server, token, { path, options }) => server.as(token).get(path, options),
  TCP: (server, password, { command, options = {} }) =>
    server.redis({ password }).json(...command, ...Object.entries(options).flat()),
};

// Each subscribes, and resolves to a function that gives the next messages.
const STREAMS = {
  async SSE(server, token, feed) {
    const stream = await listen(server, feed, { token });
    return async () => [(await stream.next()).data];
  },
  async SUBSCRIBE(server, password, feed) {
    const mailbox = new Mailbox();
    const redis = server.redis({ password }).on("message", (_, text) => mailbox.put([JSON.parse(text)]));
    await redis.subscribe(feed);
    return () => mailbox.next();
  },
  async Bayeux(server, token, feed) {
    const poller = await Poller.open(server);
    const { successful, error } = await poller.subscribe(feed, token);
    if (!successful) throw new Error(error);
    return async () => (await poller.connect()).flatMap(({ data }) => data ?? []);
  },
};

// What `make` gives is posted to `home`, and `feed` is subscribed to. With `leaving`, it is posted first and then goes.
const CHANGES = {
  "an arrival": { ofAnn, home: "wall:ann" },
  "an arrival through a follow": { home: "wall:ann", feed: (reader) => `timeline:${reader}` },
  "an arrival in a group": { ofAnn, home: "bell:ann" },
  "an arrival with SA:": { knowsId, home: "user:ivy", make: ({ secret }) => note(`SA:${secret.id}`) },
  "an arrival with SR:": { carries: "reactions", home: "user:ivy", make: ({ comment }) => note(`SR:${comment.id}`) },
  "a removal": { ofAnn, carries: "removal", home: "wall:ann", leaving: "remove" },
  "a deletion": { ofAnn, carries: "removal", home: "wall:ann", leaving: "erase" },
};

let clock = 100;

/** Resolves to the messages that the change caused, and leaves the feeds as they were. */
async function hear(subscribe, { home, feed = () => home, make = () => secretAt(clock++), leaving }, world, reader) {
  const { server } = world;
  const post = () => server.add(home, make(world));
  const erase = ({ id }) => server.delete(`activities/${id}/`);
  const earlier = leaving && (await post());
  const posted = earlier ? [earlier] : [];

  try {
    const next = await subscribe(server, userToken(reader), feed(reader));
    if (leaving) await (leaving === "erase" ? erase(posted.pop()) : server.remove(home, earlier.id));
    else posted.push(await post());

    // Messages keep their order, so nothing about the change can follow the sentinel's.
    const sentinel = await server.add(feed(reader), note(`end${clock++}`));
    posted.push(sentinel);
    const messages = [];
    while (!messages.some((message) => message.new[0]?.id === sentinel.id)) messages.push(...(await next()));
    return messages.slice(0, -1);
  } finally {
    await Promise.all(posted.map(erase));
  }
}

const cross = (rows, columns, make) =>
  Object.entries(rows).flatMap(([row, path]) =>
    Object.entries(columns).map(([column, way]) => ({ ...path, name: `${row}, by ${column}`, read: make(path, way) })),
  );

export const PATHS = [
  ...cross(CALLS, TRANSPORTS, (path, send) => (world, reader) => {
    return send(world.server, userToken(reader), path.call(world, reader));
  }),
  ...cross(CHANGES, STREAMS, (change, subscribe) => (world, reader) => hear(subscribe, change, world, reader)),
  ...["atom", "json", "as2"].map((format) => ({
    name: `syndication as ${format}`,
    ofAnn,
    async read({ server }, reader) {
      const { status, text } = await server.as(userToken(reader)).request("GET", `feed/wall/ann/as/${format}/`);
      if (status !== 200) throw new Error(`${status} ${text}`);
      return text;
    },
  })),
];
