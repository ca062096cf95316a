const quote = (text) =>
  `"${text.replace(/[^ !#-[\]-~]/gu, (character) => `\\u{${character.codePointAt(0).toString(16)}}`)}"`;

const isOptions = (value) => typeof value === "object" && !Array.isArray(value);

const members = (object) =>
  Object.entries(object)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `[${quote(key)}] = ${toLua(value)}`);

/** Plain data as Lua. A name with options, ["hybrid", { threshold: 2 }], becomes { "hybrid", threshold = 2 }. */
export function toLua(value) {
  if (typeof value === "string") return quote(value);
  if (typeof value !== "object") return String(value);
  if (!Array.isArray(value)) return `{ ${members(value).join(", ")} }`;
  if (value.length === 2 && typeof value[0] === "string" && isOptions(value[1])) {
    return `{ ${[quote(value[0]), ...members(value[1])].join(", ")} }`;
  }
  return `{ ${value.map(toLua).join(", ")} }`;
}
