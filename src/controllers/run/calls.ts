import type { LocalFacts, StepCalls, StepReplies, Underway } from "../../engine/run/decision.js";
import type { ReconcileContext } from "../context.js";

type Step = string | undefined;

/** What one reconcile has heard of its run's slow actions. */
export class SlowCalls {
  readonly #context: ReconcileContext;
  readonly #replies = new Map<Step, StepReplies>();
  readonly #failed = new Map<Step, { readonly underway: Underway; readonly error: unknown }>();

  constructor(context: ReconcileContext) {
    this.#context = context;
  }

  poll(): LocalFacts["calls"] {
    const { operations, tries, id } = this.#context;
    const polled = operations.pollParts(id);
    for (const [step, { outcome, ...underway }] of polled) {
      if (outcome && "reply" in outcome) this.#replies.set(step, { ...this.#replies.get(step), ...outcome.reply });
      if (outcome && "error" in outcome) this.#failed.set(step, { underway, error: outcome.error });
    }
    const firstSaves = tries.firstSaves(id);
    const steps = [...polled.keys(), ...this.#replies.keys(), ...this.#failed.keys(), ...(firstSaves?.keys() ?? [])];
    return new Map(
      steps.map((step): [Step, StepCalls] => {
        const operation = polled.get(step);
        // One that failed counts as under way, so that it is started again only by the retry of the reconcile.
        const underway = operation && !operation.outcome ? operation : this.#failed.get(step)?.underway;
        return [step, { underway, replies: this.#replies.get(step) ?? {}, firstSave: firstSaves?.get(step) }];
      }),
    );
  }

  /** After the decision, so that an action which keeps failing delays no cancel. */
  throwIfFailed(): void {
    for (const { error } of this.#failed.values()) throw error;
  }
}
