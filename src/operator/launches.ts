import type { Launch, Unstored } from "../engine/launch.js";
import type { RunState } from "../model/run.js";

const NONE: Unstored = new Map();

/** The workloads that this process has made, from the API server's reply until their UIDs are stored. */
export class Launches {
  /** By the run's key in the work queue. A namesake that replaces the run has the same key, but another UID. */
  readonly #runs = new Map<string, { readonly runUid: string; readonly unstored: Map<string, Launch> }>();

  of(id: string, runUid: string): Unstored {
    const run = this.#runs.get(id);
    return run?.runUid === runUid ? run.unstored : NONE;
  }

  note(id: string, runUid: string, attemptName: string, launch: Launch): void {
    const earlier = this.#runs.get(id);
    const run = earlier?.runUid === runUid ? earlier : { runUid, unstored: new Map<string, Launch>() };
    run.unstored.set(attemptName, launch);
    this.#runs.set(id, run);
  }

  /** Forgets those that a stored state has. */
  settle(id: string, { attempts }: RunState): void {
    const unstored = this.#runs.get(id)?.unstored;
    if (!unstored) return;
    for (const { name, uid } of attempts) if (uid) unstored.delete(name);
    if (unstored.size === 0) this.drop(id);
  }

  drop(id: string): void {
    this.#runs.delete(id);
  }
}
