/** What a tenant can ask for within each limit of docs/limits.md, and what lies just past it. */
import { errandRuns, errands } from "../src/api/errand/resources.js";
import { secrets } from "../src/kube/objects.js";
import type { Json } from "../test/support/cluster.js";
import { envFrom, errand, isFinished, secret } from "../test/support/manifests.js";
import { quarksJob } from "../test/support/quarks.js";
import { APIS, container, isSeen, runOf, template } from "./apis.js";
import { each } from "./case.js";
import type { Space } from "./space.js";

export interface Load {
  readonly name: string;
  /** What is counted, after the number. */
  readonly what: string;
  readonly most: number;
  readonly dialect?: string;
  /** Ten times this would not fit in etcd. */
  readonly fillsEtcd?: true;
  /** Stores what is there before the operator starts. */
  prepare?(space: Space, size: number, copies: number): Promise<unknown>;
  /** Resolves once the operator has done all that this asks of it. */
  impose(space: Space, size: number, copies: number): Promise<unknown>;
}

const KIB = 1024;
const times = <T>(count: number, make: (n: number) => T): T[] => Array.from({ length: count }, (_, n) => make(n));
const named = (prefix: string, count: number): string[] => times(count, (n) => `${prefix}${n}`);
const text = (kib: number): string => "x".repeat(kib * KIB);
const templateWith = (fields: Json): Json => ({ spec: { containers: [{ ...container, ...fields }] } });

const MOST_OUTPUTS = 32;
/** What every task writes: a key for each output. */
export const OUTPUT_FILES = Object.fromEntries(named("s", MOST_OUTPUTS).map((name) => [`${name}/key`, "value"]));

const specs = {
  inputs: (count: number) => ({ template: templateWith(envFrom("Secret", ...named("s", count))) }),
  indexes: (count: number) => ({ template, parallel: { count } }),
  attempts: (count: number) => ({
    template: templateWith({ command: ["false"] }),
    parallel: { count: Math.ceil(count / 50) },
    retry: { maxAttempts: 50, delay: "0s" },
  }),
  spec: (kib: number) => ({ template: templateWith({ args: [text(kib)] }) }),
  script: (kib: number) => ({ script: { runtime: "shell", source: text(kib) } }),
  parameters: (count: number) => ({
    template,
    parameters: named("P", count).map((name) => ({ name, default: text(2.5), pattern: "^x*$" })),
  }),
  outputs: (count: number) => ({ template, outputs: named("s", count).map((name) => ({ secret: name })) }),
  locks: (count: number) => ({ template, concurrency: { locks: named("lock", count) } }),
  crons: (count: number) => ({ template, triggers: { schedule: { cron: times(count, (n) => `${n} H H * *`) } } }),
  upstreams: (count: number) => ({
    template,
    triggers: { after: named("e", count).map((name) => ({ errand: name })) },
  }),
};

/** Fails for a run that ends otherwise, since that would not have been the load. */
async function allEnd(space: Space, count: number, phase: string, begin?: () => Promise<unknown>): Promise<void> {
  const ends: Json[] = [];
  const finished = await space.tally(
    errandRuns,
    (run) => isFinished(run) && ends.push({ ...run.status, work: undefined }) > 0,
  );
  await begin?.();
  await finished.reach(count);
  const odd = ends.find((status) => status.phase !== phase);
  if (odd) throw new Error(`a run ended ${odd.phase}: ${odd.message}`);
}

/** Makes errands of one spec, and runs each. */
function running(specOf: (size: number) => Json, phase = "Succeeded"): Load["impose"] {
  return (space, size, copies) =>
    allEnd(space, copies, phase, () =>
      each(copies, async (n) => {
        await space.create(errands, errand(`e${n}`, specOf(size)));
        await space.create(errandRuns, runOf(`e${n}`, `run${n}`));
      }),
    );
}

function largeSecrets(space: Space, count: number, metadata?: Json): Promise<void> {
  return each(count, (n) => space.create(secrets, secret(`s${n}`, { large: "x".repeat(1e6) }, metadata)));
}

/** Each errand follows the 64 before it. They are stored first, so that the operator meets the whole chain. */
function chain(space: Space, size: number, copies: number): Promise<void> {
  const names = named("e", size * copies);
  return each(names.length, (n) => {
    const after = names.slice(Math.max(n - 64, 0), n).map((name) => ({ errand: name }));
    return space.create(errands, errand(names[n], { template, triggers: { onChange: {}, after } }));
  });
}

/** Until every errand has a status, and the first ten have run, one after another. */
async function chainMoving(space: Space, size: number, copies: number): Promise<void> {
  const [seen, finished] = [await space.tally(errands, isSeen), await space.tally(errandRuns, isFinished)];
  await Promise.all([seen.reach(size * copies), finished.reach(10)]);
}

async function queue(space: Space, size: number, copies: number): Promise<void> {
  const told = await space.tally(errandRuns, ({ status }) => status?.reason);
  await space.create(errands, errand("e", specs.inputs(1)));
  await each(size * copies, (n) => space.create(errandRuns, runOf("e", `run${n}`)));
  await told.reach(size * copies);
}

/** They are stored before the operator starts, so that it has to list them. */
async function annotatedRuns(space: Space, size: number, copies: number): Promise<void> {
  await space.create(errands, errand("e", { template, concurrency: { policy: "Allow" }, history: { succeeded: 1e6 } }));
  const annotations = { bulk: text(250) };
  await each(size * copies, (n) =>
    space.create(errandRuns, { ...runOf("e", ""), metadata: { name: `r${n}`, annotations } }),
  );
}

function foreign(dialect: string, manifestsOf: (name: string, size: number) => [string, Json][]): Load["impose"] {
  return async (space, size, copies) => {
    const [api] = APIS.filter(({ name }) => name === dialect);
    const finished = await space.tally(api.runs, api.isFinished);
    await each(copies, async (n) => {
      for (const [kind, manifest] of manifestsOf(`t${n}`, size)) {
        await space.create({ ...api.runs, kind, plural: `${kind.toLowerCase()}s` }, manifest);
      }
    });
    await finished.reach(copies);
  };
}

const furikoJob = (name: string, pod: Json, more?: Json): [string, Json][] => [
  ["Job", { metadata: { name }, spec: { template: { taskTemplate: { pod }, ...more } } }],
];

/** Each reads all the inputs, and is run once it has hashed them. */
async function quarksJobs(space: Space, size: number, copies: number): Promise<void> {
  const [api] = APIS.filter(({ name }) => name === "quarks");
  const finished = await space.tally(api.runs, api.isFinished);
  const { template } = specs.inputs(size);
  await each(copies, (n) =>
    space.create(api.runs, quarksJob(`q${n}`, "once", template, { updateOnConfigChange: true })),
  );
  await finished.reach(copies);
}

export const LOADS: readonly Load[] = [
  {
    name: "inputs",
    what: "inputs of 1 MB",
    most: 256,
    prepare: (space, size) => largeSecrets(space, size),
    impose: running(specs.inputs),
  },
  { name: "chain", what: "errands, each after up to 64", most: 500, prepare: chain, impose: chainMoving },
  { name: "indexes", what: "indexes", most: 1000, impose: running(specs.indexes) },
  {
    name: "annotated-pods",
    what: "pods with 250 KiB of annotations",
    most: 400,
    fillsEtcd: true,
    impose: running((count) => ({
      template: { ...template, metadata: { annotations: { bulk: text(250) } } },
      parallel: { count },
    })),
  },
  {
    name: "annotated-runs",
    what: "runs with 250 KiB of annotations",
    most: 200,
    fillsEtcd: true,
    prepare: annotatedRuns,
    impose: (space, size, copies) => allEnd(space, size * copies, "Succeeded"),
  },
  { name: "attempts", what: "attempts", most: 2000, impose: running(specs.attempts, "Failed") },
  { name: "spec", what: "KiB of spec", most: 858, impose: running(specs.spec) },
  { name: "script", what: "KiB of script", most: 128, impose: running(specs.script) },
  { name: "parameters", what: "parameters of 2.5 KiB", most: 100, impose: running(specs.parameters) },
  {
    name: "outputs",
    what: "outputs to targets of 1 MB",
    most: MOST_OUTPUTS,
    prepare: (space, size, copies) =>
      largeSecrets(space, size, { annotations: { "errand.dev/writable-by": named("e", copies).join(",") } }),
    impose: running(specs.outputs),
  },
  { name: "locks", what: "locks", most: 32, impose: running(specs.locks) },
  { name: "crons", what: "cron expressions", most: 32, impose: running(specs.crons) },
  { name: "queue", what: "runs that wait for an input", most: 300, impose: queue },
  {
    name: "furiko",
    what: "indexes of a 127 KiB Furiko template",
    most: 1000,
    dialect: "furiko",
    fillsEtcd: true,
    impose: foreign("furiko", (name, withCount) =>
      furikoJob(name, templateWith({ args: [text(127)] }), { parallelism: { withCount } }),
    ),
  },
  {
    name: "quarks",
    what: "inputs of 1 MB to a QuarksJob",
    most: 100,
    dialect: "quarks",
    prepare: (space, size) => largeSecrets(space, size),
    impose: quarksJobs,
  },
  {
    name: "keptn",
    what: "KiB of Keptn script",
    most: 890,
    dialect: "keptn",
    impose: foreign("keptn", (name, kib) => [
      ["KeptnTaskDefinition", { metadata: { name }, spec: { python: { inline: { code: text(kib) } } } }],
      ["KeptnTask", { metadata: { name }, spec: { taskDefinition: name } }],
    ]),
  },
];

/** Specs just past a limit, each with the words by which its refusal must name that. */
export const EXCESSES: readonly (readonly [spec: Json, limit: RegExp])[] = [
  [specs.inputs(257), /256/],
  [specs.indexes(1001), /1,?000/],
  [specs.attempts(2001), /2,?000/],
  [specs.spec(861), /the limit is \d+/],
  [specs.script(129), /128 KiB/],
  [specs.parameters(101), /100/],
  [specs.outputs(33), /32/],
  [specs.locks(33), /32/],
  [specs.crons(33), /32/],
  [specs.upstreams(65), /64/],
];
