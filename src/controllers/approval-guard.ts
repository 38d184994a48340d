/** Whether admission refuses forged approvals. The operator cannot read policies, and a binding may only warn. */

import type { Approvals } from "../dialects/contract/runs.js";
import type { Api } from "../kube/api.js";
import type { Clock } from "../kube/clock.js";
import { hasStatus } from "../kube/errors.js";
import { SECOND } from "../model/time.js";

/** For how long an answer will do for a status. An approval always needs a new one. */
export const VERDICT_MS = 5 * SECOND;

export class ApprovalGuard {
  /** By namespace. */
  readonly #verdicts = new Map<string, { isEnforced: boolean; at: number; readers: Set<string> }>();

  constructor(
    private readonly client: Api,
    private readonly clock: Clock,
    private readonly wake: (id: string) => void,
  ) {}

  /** Asks the API server. Throws if it gives no verdict. */
  async probe(approvals: Approvals, namespace: string): Promise<boolean> {
    const { resource, manifest } = approvals.forgery(namespace);
    const isEnforced = await this.client.create(resource, manifest, { dryRun: true, timeoutMs: VERDICT_MS }).then(
      () => false,
      (error: unknown) =>
        hasStatus(error, 400, 403, 422) ? approvals.isOurRefusal(error.message) : Promise.reject(error),
    );
    const before = this.#verdicts.get(namespace);
    const stands = before?.isEnforced === isEnforced;
    this.#verdicts.set(namespace, {
      isEnforced,
      at: this.clock.elapsed(),
      readers: stands ? before.readers : new Set(),
    });
    if (!stands) for (const id of before?.readers ?? []) this.wake(id);
    return isEnforced;
  }

  /** A recent answer. The object with the key `id` is woken when a later one differs. */
  async recent(approvals: Approvals, namespace: string, id: string): Promise<boolean> {
    const known = this.#verdicts.get(namespace);
    const isRecent = known && this.clock.elapsed() < known.at + VERDICT_MS;
    const answer = isRecent ? known.isEnforced : await this.probe(approvals, namespace);
    const verdict = this.#verdicts.get(namespace);
    verdict?.readers.add(id);
    return verdict?.isEnforced ?? answer;
  }

  /** Namespaces and their definitions come and go. */
  forget(namespace: string, id: string): void {
    const readers = this.#verdicts.get(namespace)?.readers;
    if (readers?.delete(id) && readers.size === 0) this.#verdicts.delete(namespace);
  }
}
