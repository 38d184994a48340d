import { setMaxListeners } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startControlPlane } from "../src/dev/control-plane.js";
import { loadConnection } from "../src/kube/auth/connection.js";
import { Client } from "../src/kube/client/client.js";
import { messageOf } from "../src/kube/errors.js";
import { errandProgram, outputOf } from "../test/support/process.js";
import { startStandInNode } from "../test/support/stand-in-node.js";
import { type Api, native } from "./apis.js";
import type { Case } from "./case.js";
import type { Row } from "./report.js";
import { BENCH_AGENT, Rig, type RigOptions, UNRELATED_LABEL } from "./rig.js";

export interface Settings {
  readonly scale: number;
  readonly repeats: number;
  readonly apis: readonly Api[];
  readonly rows?: readonly string[];
  readonly crds: string;
  readonly baseline?: string;
  /** A case is given up after this long. */
  readonly limitMs: number;
  /** A shell command to run in place of Errand. */
  readonly operator?: string;
}

/** High enough that Kubernetes' own controllers never wait for it. */
const LIFTED_QPS = 10_000;

function operatorCommand({ operator }: Settings, apis: readonly Api[], program = errandProgram): string[] {
  if (operator) return ["/bin/sh", "-c", `exec ${operator}`];
  const dialects = apis.flatMap((api) => (api === native ? [] : api.name)).join(",");
  return [process.execPath, program, "operator", "--http-port=0", "--merge-window=0s", `--dialects=${dialects}`];
}

/** Never throws: a case that fails is reported as a row, and leaves its clusters' folders behind. */
export async function runCase({ name, run }: Case, settings: Settings, report: (row: Row) => void): Promise<void> {
  const ended = new AbortController();
  const timer = setTimeout(() => ended.abort(new Error("out of time")), settings.limitMs);
  setMaxListeners(0, ended.signal);
  const stops: (() => unknown)[] = [];
  const dirs: string[] = [];

  async function rig({
    audit,
    controllerQps = LIFTED_QPS,
    podMs,
    failsCommand,
    files,
    apis = [],
    program,
  }: RigOptions = {}): Promise<Rig> {
    ended.signal.throwIfAborted();
    const dir = await mkdtemp(join(tmpdir(), "errand-bench-"));
    dirs.push(dir);
    const crds = program ? await outputOf(process.execPath, [program, "crds"]) : settings.crds;
    const plane = await startControlPlane({ dir, audit, controllerQps, crds });
    stops.push(() => plane.stop());
    const { kubeconfig } = plane;
    const node = await startStandInNode({
      kubeconfig,
      accepts: ({ metadata }) => !metadata.labels?.[UNRELATED_LABEL],
      async execute({ spec }) {
        if (podMs) await sleep(podMs);
        return { exitCode: failsCommand && spec.containers[0].command?.[0] === failsCommand ? 1 : 0, files };
      },
    });
    const client = new Client(await loadConnection({ kubeconfig }), { userAgent: BENCH_AGENT, timeoutMs: 120_000 });
    const made = new Rig(client, plane, operatorCommand(settings, apis, program), ended);
    stops.push(
      node.stop,
      () => client.close(),
      () => made.halt(),
    );
    ended.signal.throwIfAborted();
    ended.signal.addEventListener("abort", () => client.close());
    return made;
  }

  async function rounds<T>(...sides: (() => Promise<T>)[]): Promise<T[][]> {
    const done: T[][] = [];
    const order = [...sides.keys()];
    while (done.length < settings.repeats) {
      const round: T[] = [];
      try {
        for (const side of order) round[side] = await sides[side]();
      } catch (error) {
        if (done.length === 0) throw error;
        console.error(`${name}: round ${done.length + 1} did not finish: ${messageOf(error)}`);
        break;
      }
      done.push(round);
      order.reverse();
    }
    return sides.map((_side, index) => done.map((round) => round[index]));
  }

  async function clear(): Promise<void> {
    for (const stop of stops.splice(0).reverse()) await stop();
    for (const dir of dirs.splice(0)) await rm(dir, { recursive: true, force: true });
  }

  const size = (full: number): number => Math.max(Math.round(full * settings.scale), 2);
  try {
    await run({
      repeats: settings.repeats,
      apis: settings.apis,
      rows: settings.rows,
      baseline: settings.baseline,
      size,
      rig,
      clear,
      rounds,
      report,
    });
  } catch (error) {
    report({ what: `The case \`${name}\` did not finish`, unit: "", samples: [] });
    const logs = dirs.splice(0).map((dir) => join(dir, "logs"));
    const causes = [ended.signal.reason ?? [], error].flat().map(messageOf);
    console.error(`${name}: ${causes.join(": ")}. See ${logs.join(" and ")}`);
  }
  clearTimeout(timer);
  ended.abort();
  await clear();
}
