import type { Api } from "./apis.js";
import type { Row } from "./report.js";
import type { Rig, RigOptions } from "./rig.js";

/** What a case works with. Whatever it starts is stopped when it ends, fails or runs out of time. */
export interface Bench {
  readonly apis: readonly Api[];
  /** The rows that were picked, if any were. */
  readonly rows?: readonly string[];
  /** The `errand.js` of an earlier build, to compare with. */
  readonly baseline?: string;
  /** How many rounds `rounds` makes. */
  readonly repeats: number;
  /** A size at full scale, as `--scale` has it. */
  size(full: number): number;
  /** A new control plane, with a stand-in node and no operator yet. */
  rig(options?: RigOptions): Promise<Rig>;
  /** Stops the control planes that there are so far. */
  clear(): Promise<void>;
  /** Measures each side in each round, and reverses their order between rounds. Gives each side's samples. */
  rounds<T>(...sides: (() => Promise<T>)[]): Promise<T[][]>;
  report(row: Row): void;
}

export interface Case {
  readonly name: string;
  run(bench: Bench): Promise<void>;
}

export function percentile(values: readonly number[], fraction: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * fraction) - 1];
}

export function median(values: readonly number[]): number {
  return percentile(values, 0.5);
}

/** Works through `count` items, a few at a time. */
export async function each(count: number, work: (index: number) => Promise<unknown>, width = 32): Promise<void> {
  let next = 0;
  const worker = async (): Promise<void> => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: width }, worker));
}

export async function inTurn<T>(count: number, work: (index: number) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  while (results.length < count) results.push(await work(results.length));
  return results;
}
