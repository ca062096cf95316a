import { parseArgs } from "node:util";

/** Each number's meaning, its default, and its default under --quick. */
const NUMBERS = {
  users: ["users in the generated graph", 10_000, 2_000],
  following: ["about how many each of them follows", 100, 40],
  posts: ["posts; a million with --graph", 200_000, 20_000],
  readers: ["read at most this many timelines", Infinity, 1_000],
  likes: ["likes of the most liked activity", 1_000_000, 50_000],
  seconds: ["the length of one run", 2, 0.4],
  rounds: ["runs of each contender", 5, 3],
  connections: ["connections of the load generator", 50, 50],
  pipeline: ["requests sent together in the pipelined runs", 16, 16],
  seed: ["for the graph and the posts", 1, 1],
};

const usage = (scenarios) => `usage: make bench BENCH_ARGS='OPTION...'
  --quick          small data and short runs
  --only A,B       only these of: ${scenarios.join(", ")}
  --graph FILE     lines of "follower followed" in bare ids, plain or .gz, in place of a generated graph
  --keep DIR       load the data into DIR and leave it there; if DIR already has it, use it as it is
  --memory SIZE    freshet's budget (4GB)
${Object.entries(NUMBERS)
  .map(([name, [meaning, usual]]) => `  ${`--${name} N`.padEnd(17)}${meaning} (${usual === Infinity ? "all" : usual})`)
  .join("\n")}`;

function parse(args, scenarios) {
  const texts = ["only", "graph", "keep", "memory", ...Object.keys(NUMBERS)].map((name) => [name, { type: "string" }]);
  const flags = { quick: { type: "boolean" }, help: { type: "boolean" } };
  const { values } = parseArgs({ args, options: { ...flags, ...Object.fromEntries(texts) } });
  const options = { memory: "4GB", ...values, only: values.only?.split(",") ?? scenarios, given: Object.keys(values) };

  for (const [name, [, usual, quick]] of Object.entries(NUMBERS)) {
    const value = Number(values[name] ?? (values.quick ? quick : usual));
    const wellFormed = name === "seconds" ? Number.isFinite(value) : Number.isInteger(value);
    if (name in values && !(value > 0 && wellFormed)) throw new Error(`--${name} cannot be ${values[name]}`);
    options[name] = value;
  }
  if (values.graph && !values.posts && !values.quick) options.posts = 1_000_000;
  const unknown = options.only.find((name) => !scenarios.includes(name));
  if (unknown !== undefined) throw new Error(`there is no scenario "${unknown}"`);
  return options;
}

export function readOptions(args, scenarios) {
  try {
    const options = parse(args, scenarios);
    if (!options.help) return options;
    console.log(usage(scenarios));
    return process.exit(0);
  } catch (error) {
    console.error(`${error.message}\n${usage(scenarios)}`);
    return process.exit(2);
  }
}
