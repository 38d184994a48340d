/** What the model's rules share. */
import { isDeepStrictEqual } from "node:util";
import type { Json } from "../../support/cluster.js";
import type { Ledger } from "./ledger.js";

/** A rule yields each way in which it is broken, as the name of the promise and the rest of a sentence. */
export type Breaches = Iterable<readonly [promise: string, what: string]>;

/** What the rules may know besides a run's own history. */
export interface Facts {
  readonly ledger: Ledger;
  /** The ErrandPolicy that selects all the errands, and when the operator had read it. */
  readonly policy?: { readonly spec: Json; readonly read?: number };
  readonly clockJumped: boolean;
  /** The true time. */
  readonly now: number;
}

/**
 * The operator decides on caches that lag, so some things may go either way. `must` is set where it knew for certain.
 * Whatever is not `may` is forbidden.
 */
export interface Bounds<T> {
  readonly must: T;
  readonly may: T;
}

/** A breach for each field that is not as it is due. */
export function* differences(
  promise: string,
  lead: string,
  fields: Record<string, readonly [actual: unknown, due: unknown]>,
): Breaches {
  for (const name in fields) {
    const [actual, due] = fields[name];
    if (actual !== due && !isDeepStrictEqual(actual, due))
      yield [promise, `${lead} ${name}: ${JSON.stringify(actual)}, and not ${JSON.stringify(due)}`];
  }
}

export function listed(names: Iterable<string>): string {
  return `[${[...names].join(" ")}]`;
}
