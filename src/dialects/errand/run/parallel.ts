import { own } from "../../../model/json.js";
import { keysIn } from "../../../model/pipeline.js";
import type { Results } from "../../../model/run.js";
import type { ParallelSpec } from "../schema/spec.js";
import type { Task } from "./work-types.js";

/** 0 where the keys come from a result or a parameter. */
export function indexCount(parallel: ParallelSpec | undefined): number {
  if (parallel?.keysFrom !== undefined) return 0;
  const axes = Object.values(parallel?.matrix ?? {});
  return parallel?.count ?? parallel?.keys?.length ?? axes.reduce((product, axis) => product * axis.length, 1);
}

/** A restart has one index for each workload. */
export function indexesOf({ parallel, restart }: Pick<Task, "parallel" | "restart">): number {
  return restart?.length ?? indexCount(parallel);
}

/** With the keys that `keysFrom` gives, as far as they are known. */
export function withKeys(parallel: ParallelSpec | undefined, values: Results): ParallelSpec | undefined {
  const text = parallel?.keysFrom === undefined ? undefined : own(values, parallel.keysFrom);
  return parallel && text !== undefined ? { ...parallel, keysFrom: undefined, keys: keysIn(text) } : parallel;
}

/** The variables that tell an index which one it is. In a matrix the name that sorts last varies fastest. */
export function indexEnv(parallel: ParallelSpec | undefined, index: number): Record<string, string> {
  if (!parallel) return {};
  const env: Record<string, string> = { ERRAND_INDEX: String(index) };
  if (parallel.keys) env.ERRAND_KEY = String(parallel.keys[index]);
  const axes = Object.entries(parallel.matrix ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
  let stride = axes.reduce((product, [, values]) => product * values.length, 1);
  for (const [name, values] of axes) {
    stride /= values.length;
    env[`ERRAND_MATRIX_${name.toUpperCase()}`] = String(values[Math.floor(index / stride) % values.length]);
  }
  return env;
}
