import type { FirstSave } from "../engine/run/patience.js";
import type { Instant } from "../model/time.js";

export type RunWrite = "amendment" | "adoption" | "status" | `outputs of ${string}`;

interface History {
  readonly deniedSince: Map<RunWrite, Instant>;
  /** By the name of the step. */
  readonly firstSaves: Map<string | undefined, FirstSave>;
  /** By the workload's UID, on the monotonic clock. */
  readonly terminatingSince: Map<string, number>;
  unansweredAt?: Instant;
}

/** Since when each run's writes and deletions have been in vain. It is not stored, so time without an operator never counts. */
export class Tries {
  /** By the run's key in the work queue. */
  readonly #runs = new Map<string, History>();

  /** Gives the time since which the write has been denied. */
  denied(id: string, write: RunWrite, now: Instant): Instant {
    const { deniedSince } = this.#historyOf(id);
    const since = deniedSince.get(write) ?? now;
    deniedSince.set(write, since);
    return since;
  }

  allowed(id: string, write: RunWrite): void {
    this.#runs.get(id)?.deniedSince.delete(write);
  }

  /** A write of the run's status may or may not have been carried out. */
  noteUnanswered(id: string, now: Instant): void {
    this.#historyOf(id).unansweredAt = now;
  }

  unansweredAt(id: string): Instant | undefined {
    return this.#runs.get(id)?.unansweredAt;
  }

  noteSave(id: string, step: string | undefined, save: FirstSave): void {
    const { firstSaves } = this.#historyOf(id);
    firstSaves.set(step, firstSaves.get(step) ?? save);
  }

  firstSaves(id: string): ReadonlyMap<string | undefined, FirstSave> | undefined {
    return this.#runs.get(id)?.firstSaves;
  }

  /** Gives the time for which the workload has been seen terminating. */
  terminating(id: string, uid: string, elapsed: number): number {
    const { terminatingSince } = this.#historyOf(id);
    const since = terminatingSince.get(uid) ?? elapsed;
    terminatingSince.set(uid, since);
    return elapsed - since;
  }

  drop(id: string): void {
    this.#runs.delete(id);
  }

  #historyOf(id: string): History {
    const history = this.#runs.get(id) ?? {
      deniedSince: new Map(),
      firstSaves: new Map(),
      terminatingSince: new Map(),
    };
    this.#runs.set(id, history);
    return history;
  }
}
