/** The names of a run's locks, which its parameters may choose. */

import type { ErrandSpec } from "../../api/errand/spec.js";
import { isObjectName } from "../../model/names.js";
import { invalid, ok, type Result } from "../../model/result.js";
import type { Results } from "../../model/run.js";
import { expand } from "../../model/variables.js";

/** Each name once. A run whose parameters give a lock no name must not start. */
export function locksOf({ concurrency: { locks = [] } }: ErrandSpec, parameters: Results = {}): Result<string[]> {
  const names = new Set<string>();
  for (const [position, lock] of locks.entries()) {
    const name = expand(lock, parameters, lockField(position));
    if (name.kind === "invalid") return name;
    if (!isObjectName(name.value)) {
      const rule = "lower-case letters, digits, dashes and dots, with a letter or digit at each end";
      return invalid("InvalidVariable", `${lockField(position)}: ${lock} gives no name for a lock, which has ${rule}`);
    }
    names.add(name.value);
  }
  return ok([...names]);
}

export function lockField(position: number): string {
  return `spec.concurrency.locks[${position}]`;
}
