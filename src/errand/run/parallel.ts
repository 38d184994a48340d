import type { ErrandWork, Task, WorkSpec } from "../../api/errand/frozen-work.js";
import type { ErrandSpec, ParallelSpec } from "../../api/errand/spec.js";
import { own } from "../../model/json.js";
import { type KeyFormat, keysIn } from "../../model/keys.js";
import type { Results } from "../../model/run.js";
import { hasOldRules, tasksOf } from "./tasks.js";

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

/** The parameters of type `choices` that a `keysFrom` names, if there are any. */
export function choicesForKeys({ parameters = [], steps = [] }: ErrandSpec): string[] | undefined {
  const names = parameters.flatMap(({ name, type }) =>
    type === "choices" && steps.some(({ parallel }) => parallel?.keysFrom === name) ? name : [],
  );
  return names.length > 0 ? names : undefined;
}

export type KeyedWork = WorkSpec & Pick<ErrandWork, "choices">;

export function keyFormatOf(work: KeyedWork, name: string): KeyFormat {
  if (hasOldRules(work)) return "lines";
  if (work.choices?.includes(name)) return "choices";
  const isPerIndex = tasksOf(work).some(({ parallel, results }) => parallel && results?.includes(name));
  return isPerIndex ? "indexResults" : "linesOrJson";
}

/** With the keys that `keysFrom` gives, as far as they are known. A value that is refused has none. */
export function withKeys(work: KeyedWork, { parallel }: Task, values: Results): ParallelSpec | undefined {
  const text = parallel?.keysFrom === undefined ? undefined : own(values, parallel.keysFrom);
  if (parallel?.keysFrom === undefined || text === undefined) return parallel;
  const keys = keysIn(text, keyFormatOf(work, parallel.keysFrom));
  return { ...parallel, keysFrom: undefined, keys: keys.kind === "ok" ? keys.value : [] };
}

/** The variables that tell an index which one it is. */
export function indexEnv(parallel: ParallelSpec | undefined, index: number): Record<string, string> {
  if (!parallel) return {};
  const env: Record<string, string> = { ERRAND_INDEX: String(index) };
  if (parallel.keys) env.ERRAND_KEY = String(parallel.keys[index]);
  for (const [name, value] of matrixValues(parallel, index)) env[`ERRAND_MATRIX_${name.toUpperCase()}`] = value;
  return env;
}

/** What people call an index: its key, or its values of the matrix. */
export function keyOfIndex(parallel: ParallelSpec | undefined, index: number): string | undefined {
  if (!parallel?.matrix) return parallel?.keys?.[index]?.toString();
  return matrixValues(parallel, index)
    .map(([name, value]) => `${name}=${value}`)
    .join(",");
}

/** The name that sorts last varies fastest. */
function matrixValues({ matrix = {} }: ParallelSpec, index: number): [name: string, value: string][] {
  const axes = Object.entries(matrix).sort(([a], [b]) => (a < b ? -1 : 1));
  let stride = axes.reduce((product, [, values]) => product * values.length, 1);
  return axes.map(([name, values]) => {
    stride /= values.length;
    return [name, String(values[Math.floor(index / stride) % values.length])];
  });
}
