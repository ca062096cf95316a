export const number = (value, decimals = 0) =>
  value.toLocaleString("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });

export const megabytes = (bytes) => `${number(bytes / 2 ** 20)} MiB`;

export function median(values) {
  const sorted = [...values].sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

const BUSY = 0.9;

const percent = (share) => `${number(share * 100)}%`;

const COLUMNS = {
  "per second": ({ rate }) => number(rate),
  "CPU µs": ({ cpu }) => number(cpu, 1),
  "p99 ms": ({ p99 }) => number(p99, 2),
  bytes: ({ bytes }) => number(bytes),
  "server busy": ({ serverBusy }) => percent(serverBusy),
  "load busy": ({ generatorBusy }) => percent(generatorBusy),
};

const line = (label, cells) => console.log(label.padEnd(44) + cells.map((cell) => cell.padStart(12)).join(""));

export class Report {
  verdicts = [];
  failures = [];

  heading(title) {
    console.log(`\n${title}`);
  }

  fact(label, text) {
    line(`  ${label}`, [text]);
  }

  /** `results` maps each contender's name to its figures. */
  table(title, results) {
    console.log();
    line(title, Object.keys(COLUMNS));
    for (const [name, figures] of Object.entries(results)) {
      const cells = Object.values(COLUMNS).map((format) => format(figures));
      if (figures.generatorBusy > BUSY && figures.serverBusy < BUSY) cells.push("  the generator limits this rate");
      line(`  ${name}`, cells);
    }
  }

  /** Takes `atLeast` or `atMost`. A ratio of rates counts only if the servers in `saturated` set the pace. */
  target(label, ratio, { atLeast = 0, atMost = Infinity, saturated = {} }) {
    const idle = Object.values(saturated).some(({ serverBusy }) => serverBusy < BUSY);
    const outcome = ratio >= atLeast && ratio <= atMost ? "met" : "MISSED";
    const verdict = idle ? "UNSURE" : outcome;
    const remark = idle ? "; a server was not kept busy, so run it again on a quiet machine" : "";
    const bound = atLeast > 0 ? `at least ${atLeast}` : `at most ${atMost}`;
    this.verdicts.push(`  ${verdict.padEnd(7)}${label}: ${number(ratio, 2)} (${bound})${remark}`);
    console.log(this.verdicts.at(-1));
  }

  failure(name, error) {
    this.failures.push(name);
    console.error(`\n${name} failed: ${error.message.trim()}`);
  }

  summarize() {
    if (this.verdicts.length > 0) console.log(`\nTargets\n${this.verdicts.join("\n")}`);
    if (this.failures.length > 0) console.log(`\nFailed to run: ${this.failures.join(", ")}`);
  }
}
