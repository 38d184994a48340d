import { deferUntil } from "../../engine/deferral.js";
import type { Action, Replies, RunDecision, RunFacts } from "../../engine/run/decision.js";
import type { CallOptions } from "../../kube/api.js";
import type { KubeObject } from "../../kube/objects.js";
import { settleAll } from "../../kube/settle.js";
import { withOutbox } from "../../model/outbox.js";
import type { Run } from "../../model/run.js";
import type { Instant } from "../../model/time.js";
import type { Write } from "../../model/write.js";
import { forgetRun, type ReconcileContext } from "../../runtime/context.js";
import { faultsOf, isMalformed } from "../../runtime/refusals.js";
import { BOOKKEEPING } from "../../runtime/writer.js";
import { saveOutputs } from "./outputs.js";
import { createWorkloads, stopWorkload } from "./workloads.js";

/** Carries out one decision about a run. It follows each write, so the next is guarded by the right version. */
export class RunExecutor {
  /** Set if the API server's answers call for another decision. */
  replies: Replies | undefined;
  deferredUntil: Instant | undefined;
  readonly #context: ReconcileContext;
  #object: KubeObject;
  #run: Run;

  constructor(context: ReconcileContext, { object, run }: RunFacts) {
    this.#context = context;
    this.#object = object;
    this.#run = run;
  }

  async carryOut(stages: RunDecision["stages"]): Promise<void> {
    for (const stage of stages) {
      if (stage.length === 0) continue;
      for (const replies of await settleAll(stage.map((action) => this.#perform(action)))) {
        if (replies) this.replies = { ...this.replies, ...replies };
      }
    }
  }

  async #perform(action: Action): Promise<Replies | undefined> {
    const context = this.#context;
    const { writer, dialect } = context;
    switch (action.kind) {
      case "amend":
        return this.#amend(action.write);
      case "createWorkloads":
        return createWorkloads(context, this.#object, this.#run, action.attempts, action.plan);
      case "saveOutputs":
        return saveOutputs(context, this.#object, this.#run, action.attempt, action.plan);
      case "stopWorkload":
        await stopWorkload(context, this.#object, action);
        break;
      case "storeState":
        await this.#storeState(action);
        break;
      case "adopt": {
        const at = this.#object.metadata;
        const metadata = { ...action.metadata, resourceVersion: at.resourceVersion };
        this.#object = await writer.patch(dialect.runs.resource, at, { metadata }, priorityOf(action));
        break;
      }
      case "followLog":
        context.harvester.follow(context.id, action.pod);
        break;
      case "releaseGates":
        forgetRun(context, context.id);
        break;
      case "removeFinalizer":
        await writer.dropFinalizer(action.resource, action.object, action.finalizer);
        break;
      case "delete": {
        const { metadata } = action.object;
        await writer.delete(action.resource, metadata, { uid: metadata.uid, ...priorityOf(action) });
      }
    }
    return undefined;
  }

  async #storeState(action: Extract<Action, { kind: "storeState" }>): Promise<void> {
    const { dialect, reader, writer, recorder, observer, outbox, expectations, clock, id } = this.#context;
    const { runs } = dialect;
    const { state, awaited = [] } = action;
    const [stored, before, after] = [this.#object, this.#run, { ...this.#run, state }];
    const next = await reader.ask((cluster) => {
      const news = runs.reporting?.announce?.(stored, before, after, cluster) ?? [];
      return withOutbox(runs.render(stored, after, cluster), stored, news, cluster.now);
    });
    this.deferredUntil = deferUntil({ stored: stored.status, next, echoes: runs.echoes, awaited }, clock.now());
    if (this.deferredUntil !== undefined) return;
    const object = await writer.setStatus(runs.resource, stored, next, priorityOf(action));
    this.#object = object;
    this.#run = after;
    expectations.settle(id, state);
    if (object === stored) return;
    recorder.record(object, runs.reporting?.events(object, before, after) ?? []);
    outbox.send(this.#context, object);
    observer.runChanged({ dialect, object, before, after });
  }

  /** The write wakes the run again. One that the API server finds malformed would fail for ever. */
  async #amend(write: Write): Promise<Replies | undefined> {
    try {
      await this.#context.writer.perform(write);
      return undefined;
    } catch (error) {
      if (!isMalformed(error)) throw error;
      return { amendRefused: { reason: "InvalidSpec", message: faultsOf(error) } };
    }
  }
}

function priorityOf({ urgent }: { readonly urgent: boolean }): CallOptions | undefined {
  return urgent ? undefined : BOOKKEEPING;
}
