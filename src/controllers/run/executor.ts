import { deferUntil, isRunUpdateDroppable } from "../../engine/deferral.js";
import type { Action, Replies, RunDecision, RunFacts } from "../../engine/run/decision.js";
import { adoptionRefused, amendmentRefused, type RefusedWrite, statusRefused } from "../../engine/run/refusals.js";
import type { CallOptions } from "../../kube/api.js";
import { hasStatus } from "../../kube/errors.js";
import type { KubeObject } from "../../kube/objects.js";
import { withOutbox } from "../../model/outbox.js";
import { attemptsOf, type Run } from "../../model/run.js";
import { namedSteps } from "../../model/stored/run.js";
import { type Instant, SECOND } from "../../model/time.js";
import type { Write } from "../../model/write.js";
import type { OutboxDispatcher } from "../../notify/dispatcher.js";
import { replyOf, settleAll } from "../../runtime/calls.js";
import { faultsOf, isDenied, isMalformed } from "../../runtime/refusals.js";
import { BOOKKEEPING } from "../../runtime/writer.js";
import { CONFIG_RESOURCES } from "../../workload/inputs.js";
import type { ReconcileContext } from "../context.js";
import { first, type RunWrite } from "./in-flight.js";
import { STEP_KINDS } from "./kinds/index.js";
import { stopWorkload } from "./workloads.js";
import { deleteWorkspace } from "./workspace.js";

/** Waiting keeps a run from making work faster than the API server takes it. But other news must be heard too. */
const LONGEST_WAIT_MS = 10 * SECOND;
/** Adoption lets the run's own pod go first. As a background request it would wait behind every pod of a flood. */
const ADOPTION_GIVES_WAY_MS = 50;

/** Carries out one decision about a run. It follows each write, so the next is guarded by the right version. */
export class RunExecutor {
  /** Set if the API server's answers call for another decision. */
  replies: Replies | undefined;
  deferredUntil: Instant | undefined;
  #object: KubeObject;
  #run: Run;
  /** A denial that the later stages need not wait out. */
  #postponed: unknown;
  /** A write was left unfinished, so no later stage may begin. Its end, or the news that outdated it, wakes the run. */
  #isInterrupted = false;
  #wakeAt: Instant | undefined;

  constructor(
    private readonly context: ReconcileContext,
    private readonly outbox: OutboxDispatcher,
    { object, run }: RunFacts,
    private readonly earlier: Replies,
  ) {
    this.#object = object;
    this.#run = run;
  }

  async carryOut({ stages, wakeAt }: RunDecision): Promise<void> {
    this.#wakeAt = wakeAt;
    for (const stage of stages) {
      if (stage.length === 0) continue;
      for (const replies of await settleAll(stage.map((action) => this.#perform(action)))) {
        if (replies) this.replies = { ...this.replies, ...replies };
      }
      if (this.replies || this.#isInterrupted) return;
    }
    if (this.#postponed) throw this.#postponed;
  }

  /** Waits for a write until the run's next deadline. A run can have thousands at once, so each begins at the pacer. */
  async #awaitOrDetach(what: string, { metadata }: KubeObject, write: () => Promise<unknown>): Promise<void> {
    const { inFlight, cache, clock } = this.context;
    const key = `${what} ${metadata.uid}`;
    if (!inFlight.writes.has(key))
      inFlight.writes.start(key, undefined, () => cache.pacer.run(metadata.namespace, write));
    const leftMs = Math.max((this.#wakeAt ?? Number.POSITIVE_INFINITY) - clock.now(), 0);
    const outcome = await inFlight.writes.awaitOrDetach(key, Math.min(leftMs, LONGEST_WAIT_MS));
    if (outcome) replyOf(outcome);
    else this.#isInterrupted = true;
  }

  async #perform(action: Action): Promise<Replies | undefined> {
    const context = this.context;
    const { writer, inFlight, id } = context;
    const { steps, harvester } = inFlight;
    const [object, run] = [this.#object, this.#run];
    switch (action.kind) {
      case "amend":
        return this.#amend(action.write);
      case "withdraw":
        steps.withdraw(action.graceMs, [action.step]);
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
        await this.#awaitOrDetach(action.stop.kind, action.workload, async () => {
          if (context.archive) await context.archive.untilFollowed({ object, run }, action.workload.metadata.name);
          await stopWorkload(context, object, action);
        });
        break;
      case "storeState":
        return this.#store(action);
      case "adopt":
        return this.#adopt(action);
      case "probeApprovals": {
        const { approvals } = context.dialect.runs;
        const isEnforced =
          approvals && (await context.admission.approvalGuard.probe(approvals, object.metadata.namespace));
        return { approvalProbe: { entries: action.entries, isEnforced: isEnforced ?? false } };
      }
      case "followLog":
        harvester.follow(id, action.pod);
        break;
      case "releaseGates":
        inFlight.release();
        break;
      case "removeFinalizer":
        harvester.drop(id, action.object.metadata.uid);
        await this.#awaitOrDetach(action.kind, action.object, () =>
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
        break;
      }
      default:
        steps.start(action.step, action.kind, (signals) =>
          STEP_KINDS[action.plan.kind].call(context, { object, run }, action, signals),
        );
    }
    return undefined;
  }

  async #adopt(action: Extract<Action, { kind: "adopt" }>): Promise<Replies | undefined> {
    const { writer, dialect, inFlight } = this.context;
    await inFlight.steps.drain(ADOPTION_GIVES_WAY_MS);
    const at = this.#object.metadata;
    const metadata = { ...action.metadata, resourceVersion: at.resourceVersion };
    try {
      await this.#awaitOrDetach(action.kind, this.#object, async () => {
        this.#object = await writer.patch(dialect.runs.resource, at, { metadata }, priorityOf(action));
      });
      return undefined;
    } catch (error) {
      return adoptionRefused(this.#refusal("adoption", error));
    }
  }

  async #store(action: Extract<Action, { kind: "storeState" }>): Promise<Replies | undefined> {
    const { inFlight, clock } = this.context;
    try {
      await this.#storeState(action);
      if (!this.#isInterrupted) inFlight.deniedSince.delete("status");
      return undefined;
    } catch (error) {
      if (!isMalformed(error) && !isDenied(error) && !hasStatus(error, 409)) inFlight.unansweredAt = clock.now();
      return statusRefused(this.#refusal("status", error), this.earlier, inFlight.unansweredAt);
    }
  }

  async #storeState(action: Extract<Action, { kind: "storeState" }>): Promise<void> {
    const { dialect, reader, writer, recorder, observer, inFlight, clock } = this.context;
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
    const inPart = namedSteps(before.state) !== undefined;
    const write = (options?: CallOptions): Promise<KubeObject> =>
      writer.setStatus(runs.resource, stored, next, { ...options, inPart });
    const isDroppable = !action.urgent && isRunUpdateDroppable(before.state, state);
    const object = await (isDroppable ? inFlight.unlessOutdated(write) : write(priorityOf(action)));
    if (!object) {
      this.#isInterrupted = true;
      return;
    }
    this.#object = object;
    this.#run = after;
    for (const { name, uid } of attemptsOf(state)) if (uid) inFlight.expected.delete(name);
    if (object === stored) return;
    recorder.record(object, runs.reporting?.events(object, before, after) ?? []);
    this.outbox.send(this.context, object);
    observer.runChanged({ dialect, object, before, after });
    this.context.archive?.changed(this.context, { object, run: after }, before);
  }

  /** The write wakes the run again. One that the API server finds malformed would fail for ever. */
  async #amend(write: Write): Promise<Replies | undefined> {
    try {
      await this.context.writer.perform(write);
      return undefined;
    } catch (error) {
      return amendmentRefused(this.#refusal("amendment", error));
    }
  }

  /** Throws `error` again unless the API server said no. */
  #refusal(write: RunWrite, error: unknown): RefusedWrite {
    const { inFlight, log, clock, id } = this.context;
    const message = isMalformed(error) ? faultsOf(error) : isDenied(error) ? error.message : undefined;
    if (message === undefined) throw error;
    log.warn({ object: id, write, error: message }, "a write was denied");
    return { message, isMalformed: isMalformed(error), since: first(inFlight.deniedSince, write, clock.now()) };
  }
}

function priorityOf({ urgent }: { readonly urgent: boolean }): CallOptions | undefined {
  return urgent ? undefined : BOOKKEEPING;
}
