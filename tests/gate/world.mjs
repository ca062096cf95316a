// Ann's feeds hold one activity that all may see and one by Eve, the secret. Others react to it and share it.
import { FEEDS, forbidden, note, noteAt, startServer, userToken } from "../support/index.mjs";

/** In the secret and in each reaction to it, and nowhere else. */
export const MARK = "classified";

/** Syndication shows `pin` as the text and `stray` as the link, where it is given them. */
export const GUARDED_FIELDS = { pin: `${MARK}-0 pin`, stray: "https://withheld.example/" };

const GROUPED_FEEDS = ["digest:ann", "bell:ann"];

export const secretAt = (seconds) =>
  noteAt(`${MARK}-${seconds}`, seconds, { actor: "SU:eve", for_ann: true, ...GUARDED_FIELDS });

/** `script` is Lua that adds to the table `script`, and `read` is the setting of Ann's feeds. */
export async function createWorld(t, { script = "", read = "any", block }) {
  const server = await startServer(t, {
    config: {
      feeds: {
        ...FEEDS,
        wall: { read },
        digest: { read, kind: "aggregated", format: "{{ verb }}" },
        bell: { read, kind: "notification", format: "{{ id }}" },
      },
      scripts: ["hybrid", "popular", "./rule.lua"],
      plugins: [["syndication", { field: "pin", url_field: "stray" }]],
    },
    files: { "rule.lua": `local script = {}\n${script}\nreturn script` },
  });
  if (block) await server.post(`user/${block.by}/blocks/`, { target: block.of });

  await server.as(userToken("ann")).follow("timeline:ann", "wall:ann");
  const following = server.as(userToken("bob")).follow("timeline:bob", "wall:ann");
  await (read === "any" ? following : forbidden(following));

  await server.add("wall:ann", noteAt("open", 0, { to: GROUPED_FEEDS }));
  const secret = await server.add("wall:ann", { ...secretAt(1), to: GROUPED_FEEDS });
  const react = (fields) => server.post("reaction/", { kind: "comment", data: { text: MARK }, ...fields });
  const comment = await react({ user_id: "dee", activity_id: secret.id, target_feeds: ["user:dee"] });
  const reply = await react({ user_id: "flo", parent: comment.id });
  const share = await server.add("user:cy", note(`SA:${secret.id}`, { actor: "cy" }));
  const quote = await server.add("user:gus", note(`SR:${comment.id}`, { actor: "gus" }));
  await server.add("user:hal", note(`SA:${share.id}`, { actor: "hal" }));
  return { server, secret, comment, reply, share, quote };
}
