import { createHmac } from "node:crypto";

export const KEY = "test-key";
export const SECRET = "a-secret-for-tests-only";

export function signToken(claims, { secret = SECRET, header = { alg: "HS256", typ: "JWT" } } = {}) {
  const signed = [header, claims].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  return `${signed}.${createHmac("sha256", secret).update(signed).digest("base64url")}`;
}

/** A server token, narrowed by any of `resource`, `action` and `feed_id`. */
export const serverToken = (claims) => signToken({ resource: "*", action: "*", feed_id: "*", ...claims });

export const userToken = (user, claims) => signToken({ user_id: user, ...claims });
