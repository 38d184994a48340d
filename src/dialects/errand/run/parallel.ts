import { invalid, ok, type Result } from "../../../model/result.js";
import { MAX_INDEXES } from "../limits.js";
import type { ParallelSpec } from "../schema/spec.js";

export function indexCount(parallel: ParallelSpec | undefined): Result<number> {
  const axes = Object.values(parallel?.matrix ?? {});
  const count = parallel?.count ?? parallel?.keys?.length ?? axes.reduce((product, axis) => product * axis.length, 1);
  if (count >= 1 && count <= MAX_INDEXES) return ok(count);
  return invalid("InvalidParallel", `spec.parallel: makes ${count} indexes; a run can have 1 to ${MAX_INDEXES}`);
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
