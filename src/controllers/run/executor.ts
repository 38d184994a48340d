import { CONFIG_RESOURCES } from "../../dialects/shared/inputs.js";
import { deferUntil } from "../../engine/deferral.js";
import type { Action, Replies, RunDecision, RunFacts } from "../../engine/run/decision.js";
import type { Denial } from "../../engine/run/patience.js";
import { STATUS_REFUSED } from "../../engine/run/progress.js";
import type { CallOptions } from "../../kube/api.js";
import { hasStatus } from "../../kube/errors.js";
import type { KubeObject } from "../../kube/objects.js";
import { settleAll } from "../../kube/settle.js";
import { withOutbox } from "../../model/outbox.js";
import type { ReasonName } from "../../model/reasons.js";
import type { Reason } from "../../model/result.js";
import type { Run } from "../../model/run.js";
import type { Instant } from "../../model/time.js";
import type { Write } from "../../model/write.js";
import { forgetRun, type ReconcileContext } from "../context.js";
import { faultsOf, isDenied, isMalformed } from "../../runtime/refusals.js";
import type { RunWrite } from "../../runtime/tries.js";
import { BOOKKEEPING } from "../../runtime/writer.js";
import { readResults } from "./harvest.js";
import { makeCopies } from "./input-copies.js";
import { readLogTails } from "./log-tails.js";
import { saveOutputs } from "./outputs.js";
import { readEvents } from "./pod-events.js";
import { restartWorkloads } from "./restart.js";
import { createWorkloads, stopWorkload } from "./workloads.js";
import { deleteWorkspace } from "./workspace.js";

/** Carries out one decision about a run. It follows each write, so the next is guarded by the right version. */
export class RunExecutor {
  /** Set if the API server's answers call for another decision. */
  replies: Replies | undefined;
  deferredUntil: Instant | undefined;
  readonly #context: ReconcileContext;
  #object: KubeObject;
  #run: Run;
  readonly #earlier: Replies;
  /** A denial that the later stages need not wait out. */
  #postponed: unknown;
  #hasLeftChore = false;

  constructor(context: ReconcileContext, { object, run }: RunFacts, earlier: Replies) {
    this.#earlier = earlier;
    this.#context = context;
    this.#object = object;
    this.#run = run;
  }

  async carryOut({ stages, wakeAt }: RunDecision): Promise<void> {
    this.#context.chores.leaveAt(wakeAt);
    for (const stage of stages) {
      if (stage.length === 0) continue;
      for (const replies of await settleAll(stage.map((action) => this.#perform(action)))) {
        if (replies) this.replies = { ...this.replies, ...replies };
      }
      if (this.replies || this.#hasLeftChore) return;
    }
    if (this.#postponed) throw this.#postponed;
  }

  /** A run can have thousands at once, so each begins as a step of the pacer. */
  async #chore(what: string, { metadata }: KubeObject, write: () => Promise<unknown>): Promise<void> {
    const { chores, pacer } = this.#context;
    if (!(await chores.see(`${what} ${metadata.uid}`, () => pacer.run(metadata.namespace, write))))
      this.#hasLeftChore = true;
  }

  async #perform(action: Action): Promise<Replies | undefined> {
    const context = this.#context;
    const { writer, operations, tries, clock, id } = context;
    const [object, run] = [this.#object, this.#run];
    switch (action.kind) {
      case "amend":
        return this.#amend(action.write);
      case "createWorkloads":
        operations.start(
          id,
          action.kind,
          (signals) => createWorkloads(context, object, run, action, signals),
          action.step,
        );
        break;
      case "restartWorkloads":
        operations.start(
          id,
          action.kind,
          async (signals) => {
            // A rollout takes long, and the later steps' inputs could change meanwhile. A refusal is theirs to report.
            await makeCopies(context, object, run, signals);
            return restartWorkloads(context.client, object, action, signals);
          },
          action.step,
        );
        break;
      case "readResults":
        tries.noteSave(id, action.step, { at: clock.now(), interrupted: action.interrupted });
        operations.start(id, action.kind, (signals) => readResults(context, object, action, signals), action.step);
        break;
      case "saveOutputs": {
        const { step } = action.attempt;
        tries.noteSave(id, step, { at: clock.now(), interrupted: action.interrupted });
        operations.start(id, action.kind, (signals) => saveOutputs(context, object, run, action, signals), step);
        break;
      }
      case "withdraw":
        operations.withdraw(id, action.graceMs, action.step);
        break;
      case "readEvents":
        operations.start(id, action.kind, () => readEvents(context, object, action), action.step);
        break;
      case "readLogTails":
        operations.start(id, action.kind, () => readLogTails(context, object, action), action.step);
        break;
      case "deleteConfig": {
        const resource = CONFIG_RESOURCES[action.config.kind];
        const config = context.cache.get(resource, { namespace: object.metadata.namespace, name: action.config.name });
        if (config) await writer.delete(resource, config.metadata, { uid: config.metadata.uid });
        break;
      }
      case "write":
        await writer.perform(action.write);
        break;
      case "deleteWorkspace":
        await deleteWorkspace(context, object, action.workspace);
        break;
      case "stopWorkload":
        await this.#chore(action.stop.kind, action.workload, async () => {
          if (context.archive) await context.archive.untilFollowed({ object, run }, action.workload.metadata.name);
          await stopWorkload(context, object, action);
        });
        break;
      case "storeState":
        return this.#store(action);
      case "adopt":
        return this.#adopt(action);
      case "followLog":
        context.harvester.follow(context.id, action.pod);
        break;
      case "releaseGates":
        forgetRun(context, context.id);
        break;
      case "removeFinalizer":
        context.harvester.drop(id, action.object.metadata.uid);
        await this.#chore(action.kind, action.object, () =>
          writer.dropFinalizer(action.resource, action.object, action.finalizer),
        ).catch((error: unknown) => {
          // A pod that admission will not let go of must not keep its run too.
          if (!isDenied(error)) throw error;
          this.#postponed = error;
        });
        break;
      case "delete": {
        const { metadata } = action.object;
        await writer.delete(action.resource, metadata, { uid: metadata.uid, ...priorityOf(action) });
      }
    }
    return undefined;
  }

  async #adopt(action: Extract<Action, { kind: "adopt" }>): Promise<Replies | undefined> {
    const { writer, dialect } = this.#context;
    const at = this.#object.metadata;
    const metadata = { ...action.metadata, resourceVersion: at.resourceVersion };
    try {
      await this.#chore(action.kind, this.#object, async () => {
        this.#object = await writer.patch(dialect.runs.resource, at, { metadata }, priorityOf(action));
      });
      return undefined;
    } catch (error) {
      const why = whyRefused("AdoptionRefused", "Cannot give the run its finalizer and owner", error);
      return isMalformed(error) ? { adoptionRefused: why } : { adoptionDenied: this.#denial("adoption", why) };
    }
  }

  async #store(action: Extract<Action, { kind: "storeState" }>): Promise<Replies | undefined> {
    const { tries, clock, id } = this.#context;
    try {
      await this.#storeState(action);
      tries.allowed(id, "status");
      return undefined;
    } catch (error) {
      if (!isMalformed(error) && !isDenied(error) && !hasStatus(error, 409)) tries.noteUnanswered(id, clock.now());
      const why = whyRefused(STATUS_REFUSED, "Cannot store the run's status", error);
      // Where even the least status is refused, only an edit of the object can help.
      const isFinal = isMalformed(error) && !this.#earlier.statusRefused;
      if (isFinal) return { statusRefused: why };
      return { statusDenied: { ...this.#denial("status", why), unansweredAt: tries.unansweredAt(id) } };
    }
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
    // The frozen work of all steps is large, and each step changes little.
    const inPart = before.state.steps !== undefined;
    const object = await writer.setStatus(runs.resource, stored, next, { ...priorityOf(action), inPart });
    this.#object = object;
    this.#run = after;
    expectations.settle(id, state);
    if (object === stored) return;
    recorder.record(object, runs.reporting?.events(object, before, after) ?? []);
    outbox.send(this.#context, object);
    observer.runChanged({ dialect, object, before, after });
    this.#context.archive?.changed(this.#context, { object, run: after }, before);
  }

  /** The write wakes the run again. One that the API server finds malformed would fail for ever. */
  async #amend(write: Write): Promise<Replies | undefined> {
    try {
      await this.#context.writer.perform(write);
      return undefined;
    } catch (error) {
      if (isMalformed(error)) return { amendRefused: { reason: "InvalidSpec", message: faultsOf(error) } };
      const why = whyRefused("UpdateRefused", "Cannot complete the spec", error);
      return { amendDenied: this.#denial("amendment", why) };
    }
  }

  #denial(write: RunWrite, why: Reason): Denial {
    const { tries, log, clock, id } = this.#context;
    log.warn({ object: id, error: why.message }, "a write was denied");
    return { ...why, since: tries.denied(id, write, clock.now()) };
  }
}

/** Throws `error` again unless the API server said no. */
function whyRefused(reason: ReasonName, failure: string, error: unknown): Reason {
  if (isMalformed(error)) return { reason, message: `${failure}: ${faultsOf(error)}` };
  if (isDenied(error)) return { reason, message: `${failure}: ${error.message}` };
  throw error;
}

function priorityOf({ urgent }: { readonly urgent: boolean }): CallOptions | undefined {
  return urgent ? undefined : BOOKKEEPING;
}
