import { errandRuns, errands } from "../../src/api/errand/resources.js";
import { messageOf } from "../../src/kube/errors.js";
import { SECOND } from "../../src/model/time.js";
import { conditionOf, errand } from "../../test/support/manifests.js";
import { native, runOf } from "../apis.js";
import { type Bench, type Case, each, inTurn, median } from "../case.js";
import { hangAdmission } from "../hanging-webhook.js";
import { EXCESSES, LOADS, type Load, OUTPUT_FILES } from "../loads.js";
import { atMost, type Row, under } from "../report.js";
import type { Rig } from "../rig.js";
import { now, type Space } from "../space.js";

/** The chart's limit. An operator that passes it is stopped, as the kubelet would stop it. */
const MEMORY_CAP_MB = 537;
const WINDOW_SECONDS = 20;
const BYSTANDER_PAUSE_MS = 200;
const QUIET_MS = 200;
const RUNS_THAT_HANG = 4;

export const TENANT_ROWS = [...LOADS.map(({ name }) => name), "hanging", "refusals"];

interface Scene {
  readonly what: string;
  readonly spaces: readonly Space[];
  readonly dialect?: string;
  /** The bystander begins once this is done. Memory and stalls count from the start. */
  prelude?(): Promise<unknown>;
  impose(): Promise<unknown>;
}

interface Figures {
  readonly what: string;
  readonly wait: number;
  readonly peakMb: number;
  readonly stallMs: number;
}

function rowOf(rounds: readonly Figures[]): Row {
  return {
    what: rounds[0].what,
    unit: "s",
    samples: rounds.map(({ wait }) => wait),
    target: atMost(1),
    also: [
      { unit: "MB", value: median(rounds.map(({ peakMb }) => peakMb)), target: under(250) },
      { unit: "ms", value: median(rounds.map(({ stallMs }) => stallMs)), target: under(100) },
    ],
  };
}

/** Starts an operator for these namespaces and a bystander's, who asks for one run after another meanwhile. */
async function measure(
  bench: Bench,
  rig: Rig,
  { what, spaces, dialect = "", prelude, impose }: Scene,
): Promise<Figures> {
  const bystander = await rig.space(native);
  const served = await bystander.podsCreated();
  const waitForPod = async (): Promise<number> => {
    const [asked, count] = [now(), served.times.length + 1];
    await native.start(bystander, `run-${count}`);
    return ((await served.reach(count)) - asked) / SECOND;
  };
  // What the last row left for the control plane to do is no part of this one.
  await rig.settle(QUIET_MS);
  rig.launchProbed([`--namespaces=${[bystander, ...spaces].map(({ name }) => name)}`, `--dialects=${dialect}`]);
  await waitForPod();
  await prelude?.();

  const until = now() + bench.size(WINDOW_SECONDS) * SECOND;
  const state: { isDone?: true; failure?: unknown } = {};
  impose().then(
    () => Object.assign(state, { isDone: true }),
    (failure: unknown) => Object.assign(state, { failure }),
  );
  const waits: number[] = [];
  do {
    waits.push(await waitForPod());
    await rig.pause(BYSTANDER_PAUSE_MS);
    if (state.failure) throw state.failure;
  } while (!state.isDone && now() < until && rig.peakMb() < MEMORY_CAP_MB);

  const figures = { wait: Math.max(...waits), stallMs: await rig.longestStallMs(), peakMb: rig.peakMb() };
  await rig.halt();
  bystander.close();
  return { what: `Beside ${what}${state.isDone ? "" : " (cut short)"}`, ...figures };
}

async function sceneOf(rig: Rig, load: Load, size: number, copies: number): Promise<Scene> {
  const space = await rig.space();
  await load.prepare?.(space, size, copies);
  const what = `${copies > 1 ? `${copies} times ` : ""}${size} ${load.what}`;
  return { what, spaces: [space], dialect: load.dialect, impose: () => load.impose(space, size, copies) };
}

async function underLoad(bench: Bench, rig: Rig, load: Load): Promise<void> {
  const steps = [[Math.ceil(load.most / 10), 1], [load.most, 1], ...(load.fillsEtcd ? [] : [[load.most, 10]])];
  for (const [size, copies] of steps) {
    bench.report(rowOf([await measure(bench, rig, await sceneOf(rig, load, size, copies))]));
    rig.closeSpaces();
  }
}

/** The moment when many namespaces whose admission hangs ask for runs, and the time after. */
async function hangingScenes(bench: Bench, rig: Rig): Promise<{ asking: Scene; waiting(): Scene }> {
  const spaces = await Promise.all(Array.from({ length: bench.size(50) }, () => rig.space(native)));
  const held = await hangAdmission(
    rig,
    spaces.map(({ name }) => name),
  );
  const untilHeld = async (): Promise<void> => {
    while (held.calls < spaces.length) await rig.pause(BYSTANDER_PAUSE_MS);
  };
  const asking: Scene = {
    what: `${spaces.length} namespaces whose admission hangs, as each asks for ${RUNS_THAT_HANG} runs at once`,
    spaces,
    async impose() {
      await each(spaces.length * RUNS_THAT_HANG, (n) =>
        spaces[n % spaces.length].create(errandRuns, runOf("task", `run-${n}`)),
      );
      await untilHeld();
      await rig.settle();
    },
  };
  const waiting = (): Scene => {
    held.calls = 0;
    return {
      what: "the same, while the creates of those runs' pods hang",
      spaces,
      prelude: () => untilHeld().then(() => rig.settle()),
      impose: () => rig.pause((bench.size(WINDOW_SECONDS) * SECOND) / 2),
    };
  };
  return { asking, waiting };
}

async function hanging(bench: Bench, rig: Rig): Promise<void> {
  const { asking, waiting } = await hangingScenes(bench, rig);
  bench.report(rowOf([await measure(bench, rig, asking)]));
  bench.report(rowOf([await measure(bench, rig, waiting())]));
}

async function refusals(bench: Bench, rig: Rig): Promise<void> {
  const space = await rig.space(native);
  const served = await space.podsCreated();
  rig.launch([`--namespaces=${space.name}`]);
  await native.start(space, "probe");
  await served.reach(1);
  const messages: string[] = [];
  const stalled = await space.tally(errands, (object) => {
    const condition = conditionOf(object, "Stalled");
    return condition?.status === "True" && messages.push(condition.message) > 0;
  });
  const seconds = await inTurn(EXCESSES.length, async (n) => {
    const [[spec, limit], began, count] = [EXCESSES[n], now(), messages.length + 1];
    const message = await space
      .create(errands, errand(`excess-${n}`, spec))
      .then(() => stalled.reach(count).then(() => messages[count - 1]), messageOf);
    if (!limit.test(message)) throw new Error(`a refusal does not match ${limit}: ${message.slice(0, 300)}`);
    return (now() - began) / SECOND;
  });
  const what = `Past each of ${EXCESSES.length} limits: until a refusal that names it, worst`;
  bench.report({ what, unit: "s", samples: [Math.max(...seconds)], target: atMost(1) });
}

export const tenants: Case = {
  name: "tenants",
  async run(bench) {
    const rows: (readonly [string, (rig: Rig) => Promise<void>])[] = [
      ...LOADS.map((load) => [load.name, (rig: Rig) => underLoad(bench, rig, load)] as const),
      ["refusals", (rig) => refusals(bench, rig)],
      ["hanging", (rig) => hanging(bench, rig)],
    ];
    for (const [name, run] of rows.filter(([name]) => bench.rows?.includes(name) ?? true)) {
      // Together the loads would fill one etcd.
      const rig = await bench.rig({ failsCommand: "false", files: OUTPUT_FILES });
      await run(rig).catch(async (error: unknown) => {
        // This throws if the whole case has ended.
        await rig.pause(0);
        bench.report({ what: `The row \`${name}\` did not finish`, unit: "", samples: [] });
        console.error(`${name}: ${messageOf(error)}`);
      });
      await rig.halt();
      rig.closeSpaces();
      await bench.clear();
    }
  },
};

/** The rows of `tenants` that come nearest to a target, or miss it. */
const HARDEST: Record<string, readonly [size: number, copies: number]> = {
  chain: [500, 10],
  indexes: [1000, 10],
  "annotated-runs": [20, 1],
  spec: [858, 10],
  parameters: [100, 10],
};

export const neighbors: Case = {
  name: "neighbors",
  async run(bench) {
    const isPicked = (name: string): boolean => bench.rows?.includes(name) ?? true;
    const play = async (sceneOn: (rig: Rig) => Promise<Scene>, isKept = false): Promise<void> => {
      const rig = await bench.rig();
      const kept = isKept ? await sceneOn(rig) : undefined;
      const [rounds] = await bench.rounds(async () => {
        const figures = await measure(bench, rig, kept ?? (await sceneOn(rig)));
        if (!kept) rig.closeSpaces();
        return figures;
      });
      bench.report(rowOf(rounds));
      await bench.clear();
    };
    for (const load of LOADS.filter(({ name }) => name in HARDEST && isPicked(name))) {
      // Storing the chain takes longer than all its rounds.
      await play((rig) => sceneOf(rig, load, ...HARDEST[load.name]), load.name === "chain");
    }
    if (isPicked("hanging")) await play(async (rig) => (await hangingScenes(bench, rig)).asking);
  },
};
