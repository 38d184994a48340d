import { setImmediate as nextTurn } from "node:timers/promises";
import type { PodCondition } from "kubernetes-types/core/v1.js";
import { hasFinalPhase, type Pod } from "../../kube/objects.js";
import type { NodeApi } from "./api.js";
import { type PodProgress, podStatus } from "./status.js";

/** Keeps one pod's status in the API up to date: one write at a time, and always the latest state. */
export class StatusWriter {
  #conditions: readonly PodCondition[] | undefined;
  #state: "idle" | "writing" | "stale" = "idle";
  #endReported = false;
  #closed = false;

  constructor(
    private readonly api: NodeApi,
    private readonly read: () => { pod: Pod; progress: PodProgress },
  ) {}

  write(): void {
    const idle = this.#state === "idle";
    this.#state = "stale";
    if (idle) void this.#drain();
  }

  close(): void {
    this.#closed = true;
  }

  async #drain(): Promise<void> {
    while (this.#state === "stale") {
      // Changes that follow from each other, such as the last exit and the pod's end, share a write.
      await nextTurn();
      this.#state = "writing";
      await this.api.persist(() => this.#send());
    }
    this.#state = "idle";
  }

  async #send(): Promise<void> {
    if (this.#closed) return;
    const { pod, progress } = this.read();
    if (!this.#endReported && !hasFinalPhase(pod)) {
      const status = podStatus(pod, progress, this.#conditions ?? pod.status?.conditions ?? [], Date.now());
      this.#conditions = status.conditions;
      await this.api.patchStatus(pod, status);
      this.#endReported = progress.ended;
    }
    // Only now, so that whoever holds a finalizer sees how the pod ended.
    if (progress.ended && pod.metadata.deletionTimestamp) {
      await this.api.remove(pod);
      this.close();
    }
  }
}
