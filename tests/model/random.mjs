import { createHash } from "node:crypto";
import { range } from "../support/index.mjs";

/** Repeatable choices: the nth is drawn from a hash of the seed and n. */
export class Random {
  #draws = 0;

  constructor(seed) {
    this.seed = seed;
  }

  fraction() {
    return createHash("sha256").update(`${this.seed}/${this.#draws++}`).digest().readUInt32BE() / 2 ** 32;
  }

  chance(probability) {
    return this.fraction() < probability;
  }

  /** Both ends included. */
  between(low, high) {
    return low + Math.floor(this.fraction() * (high - low + 1));
  }

  pick(items) {
    return items[this.between(0, items.length - 1)];
  }

  /** Favours the front of the list. */
  pickEarly(items) {
    return items[Math.floor(this.fraction() ** 3 * items.length)];
  }

  /** From one to `most` distinct items. */
  some(items, most) {
    return [...new Set(range(this.between(1, most), () => this.pick(items)))];
  }

  /** A key of `weights`, as likely as its value says. */
  weighted(weights) {
    return this.pick(Object.entries(weights).flatMap(([key, weight]) => Array(weight).fill(key)));
  }
}
