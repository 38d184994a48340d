import type { Launch, Unstored } from "../engine/launch.js";
import type { RunState } from "../model/run.js";

const NONE: Unstored = new Map();

/** The workloads that this process has made, from the API server's reply until their UIDs are stored. */
export class Launches {
  /** By the run's key in the work queue. The controller drops a run that has gone before it looks at a namesake. */
  readonly #runs = new Map<string, Map<string, Launch>>();

  of(id: string): Unstored {
    return this.#runs.get(id) ?? NONE;
  }

  note(id: string, attemptName: string, launch: Launch): void {
    const unstored = this.#runs.get(id) ?? new Map<string, Launch>();
    this.#runs.set(id, unstored.set(attemptName, launch));
  }

  /** Forgets those that a stored state has. */
  settle(id: string, { attempts }: RunState): void {
    const unstored = this.#runs.get(id);
    if (!unstored) return;
    for (const { name, uid } of attempts) if (uid) unstored.delete(name);
    if (unstored.size === 0) this.drop(id);
  }

  drop(id: string): void {
    this.#runs.delete(id);
  }
}
