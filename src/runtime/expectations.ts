import type { Expectation, Expected } from "../engine/run/expectations.js";
import { attemptsOf, type RunState } from "../model/run.js";

const NONE: Expected = new Map();

/** The workloads that this process has made, from the API server's reply until their UIDs are stored. */
export class Expectations {
  /** By the run's key in the work queue. The controller drops a run that has gone before it looks at a namesake. */
  readonly #runs = new Map<string, Map<string, Expectation>>();

  of(id: string): Expected {
    return this.#runs.get(id) ?? NONE;
  }

  note(id: string, attemptName: string, launch: Expectation): void {
    const expected = this.#runs.get(id) ?? new Map<string, Expectation>();
    this.#runs.set(id, expected.set(attemptName, launch));
  }

  /** Forgets those that a stored state has. */
  settle(id: string, state: RunState): void {
    const expected = this.#runs.get(id);
    if (!expected) return;
    for (const { name, uid } of attemptsOf(state)) if (uid) expected.delete(name);
    if (expected.size === 0) this.drop(id);
  }

  drop(id: string): void {
    this.#runs.delete(id);
  }
}
