/** An ErrandRun as a run. */

import type { ErrandWork } from "../../api/errand/frozen-work.js";
import {
  ERRAND_LABEL,
  ERRAND_UID_ANNOTATION,
  type ErrandRun,
  errandRuns,
  errands,
  RUN_UID_ANNOTATION,
} from "../../api/errand/resources.js";
import type { RunDialect } from "../../dialects/contract/runs.js";
import { controlledBy, controllerOf, type ObjectMeta } from "../../kube/objects.js";
import { AWAITING_APPROVAL } from "../../model/approval.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import { type Event, normal, warning } from "../../model/event.js";
import { FINALIZER } from "../../model/marks.js";
import { childName, labelValue, MAX_LABEL_LENGTH, shorten, shortHash } from "../../model/names.js";
import type { Controls } from "../../model/plan.js";
import { relayed } from "../../model/reasons.js";
import { type AttemptId, awaitsRetry, type Run } from "../../model/run.js";
import { MINUTE } from "../../model/time.js";
import type { PodSettings } from "../../workload/pod-settings.js";
import { belongsTo } from "../definition/adapter.js";
import { announcementsOf } from "../definition/announce.js";
import { labelsForRuns } from "../labels.js";
import { readResults } from "../outputs/results.js";
import { saveOutputs } from "../outputs/save.js";
import { demandOf, errandApprovals } from "./approval/demand.js";
import { missingCopies, spentCopies } from "./approval/inputs.js";
import { errandChildren } from "./children/child.js";
import { isStoppedByParent, runsAbove } from "./children/parents.js";
import { errandNamedBy, freeze, underPresentRules } from "./freeze.js";
import { gatesOf } from "./gates.js";
import { sealedSecretOf, spentSecret } from "./parameters/secret.js";
import { pipelineFor } from "./plan.js";
import { attemptWorkload } from "./pod/workload.js";
import { claimWrites, spentWorkspace } from "./pod/workspace.js";
import { plainParametersOf, resolveRequest } from "./request.js";
import { unusedRight } from "./resume/resumed-by.js";
import { readRun, renderRun, SLOW } from "./status.js";
import { taskNamed } from "./tasks.js";
import { whyValuesRefused } from "./variables/values.js";
import { millisecondsOf } from "./work.js";

/** How long a finished run is kept that no Errand's history covers: as long as Kubernetes keeps its events. */
export const STRAY_TTL_MS = 60 * MINUTE;

export function errandRunDialect(settings: PodSettings): RunDialect<ErrandRun, ErrandWork> {
  return {
    resource: errandRuns,
    read: readRun,
    controls: controlsOf,
    resolve: resolveRequest,
    freeze: (object, run, cluster) => underPresentRules(freeze(object, run, cluster)),
    plan: pipelineFor,
    attemptName: (object, _run, work, id) => attemptName(object, work, id),
    attempt: (object, run, work, id, cluster) => ({
      workload: attemptWorkload(object, run, work, id, settings, cluster),
      support: claimWrites(object, run, work),
      sealed: sealedSecretOf(object, work),
    }),
    whyStepRefused: (object, run, work, step, cluster) =>
      whyValuesRefused(object, run, work, taskNamed(work, step), cluster),
    missingCopies,
    render: (object, run, { now }) => renderRun(object, run, now),
    echoes: { attempts: { uid: true }, steps: { attempts: { uid: true } } },
    approvals: errandApprovals,
    children: errandChildren,
    adoption: { finalizer: { name: FINALIZER, until: "recorded" }, missingMetadata: linkToErrand },
    outputs: { save: saveOutputs, results: readResults },
    reporting: {
      events: (_object, before, after) => eventsOf(before, after),
      announce(object, before, after, cluster) {
        const errand = errandNamedBy(object, cluster);
        return errand && belongsTo(errand, object)
          ? announcementsOf(errand, eventsOf(before, after), after, object.spec.parameters)
          : [];
      },
    },
  };
}

function attemptName({ metadata }: ErrandRun, work: ErrandWork, { step, index, number }: AttemptId): string {
  const { parallel, restart, jobTemplate, errand } = taskNamed(work, step);
  // It has the shape of a triggered run's name, which the admission policy keeps for the operator.
  if (errand) return childName(metadata.name, `${step}-${index}-${shortHash(metadata.uid, 6)}`);
  const parts = [step, shortHash(metadata.uid, 4), (parallel ?? restart) && index, number];
  const { completionMode, completions = 1 } = jobTemplate?.spec ?? {};
  // The host name of an Indexed Job's pod is the Job's name and the index, and must be one DNS label.
  const isIndexed = completionMode === "Indexed";
  const name = isIndexed ? metadata.name.replaceAll(".", "-") : metadata.name;
  const spare = isIndexed ? `-${completions - 1}`.length : 0;
  const suffix = parts.filter((part) => part !== undefined).join("-");
  return `${shorten(name, MAX_LABEL_LENGTH - spare - suffix.length - 1)}-${suffix}`;
}

/** A run that an Errand or a parent owns goes with it, so the many that do need not look for theirs. */
function isStray(object: ErrandRun, cluster: ClusterReader): boolean {
  const isOwned = object.metadata.ownerReferences?.some(
    ({ apiVersion, kind, name }) =>
      apiVersion === errands.apiVersion && kind === errands.kind && name === object.spec.errand,
  );
  if (isOwned || (object.spec.parent && controllerOf(object)?.uid === object.spec.parent.uid)) return false;
  const errand = errandNamedBy(object, cluster);
  return !errand || !belongsTo(errand, object);
}

function controlsOf(object: ErrandRun, run: Run<ErrandWork>, cluster: ClusterReader): Controls {
  const { state, trigger, createdAt } = run;
  const spentConfig = [...spentSecret(object, run, cluster), ...spentCopies(object, run, cluster)];
  if (state.finish && isStray(object, cluster)) {
    // A restored run is newer than its own end, and its Errand may be restored after it.
    return {
      gates: [],
      isStray: true,
      release: unusedRight(object, run, cluster),
      spentConfig,
      ttlMs: STRAY_TTL_MS + Math.max(createdAt - state.finish.at, 0),
    };
  }
  const errand = state.finish ? undefined : errandNamedBy(object, cluster);
  return {
    gates: errand
      ? gatesOf(errand, run, state.start ? state.parameters : plainParametersOf(object, errand, cluster))
      : [],
    cancelAt: object.spec.cancel || (!state.finish && isStoppedByParent(object, cluster)) ? 0 : undefined,
    ancestors: run.parent && !state.finish ? runsAbove(object, cluster).map(({ metadata }) => metadata.uid) : undefined,
    backfillSlot: trigger.backfill && trigger.repeats,
    overridesFreeze: object.spec.overrideFreeze,
    warnAfterMs: millisecondsOf(errand?.spec.warnAfter),
    queuedTimeoutMs: trigger.backfill ? undefined : millisecondsOf(errand?.spec.timeouts.queued),
    approval: demandOf(object, run, errand),
    spentConfig,
    spentWorkspace: spentWorkspace(object, run),
    release: unusedRight(object, run, cluster),
  };
}

function linkToErrand(object: ErrandRun, cluster: ClusterReader): ObjectMeta | undefined {
  const { uid, annotations, ownerReferences = [] } = object.metadata;
  if (object.spec.parent && annotations?.[ERRAND_UID_ANNOTATION]) return undefined;
  if (annotations?.[ERRAND_UID_ANNOTATION] && ownerReferences.some(({ kind }) => kind === errands.kind))
    return undefined;
  const errand = errandNamedBy(object, cluster);
  if (!errand || errand.metadata.deletionTimestamp || !belongsTo(errand, object)) return undefined;
  const others = ownerReferences.filter((owner) => owner.uid !== errand.metadata.uid);
  const controller = controllerOf({ metadata: { ownerReferences: others } }) === undefined;
  return {
    labels: { ...labelsForRuns(errand), [ERRAND_LABEL]: labelValue(errand.metadata.name) },
    // A copy keeps the marks that show it to be one.
    annotations: annotations?.[ERRAND_UID_ANNOTATION]
      ? {}
      : {
          [ERRAND_UID_ANNOTATION]: errand.metadata.uid,
          [RUN_UID_ANNOTATION]: annotations?.[RUN_UID_ANNOTATION] ?? uid,
        },
    ownerReferences: [...others, { ...controlledBy(errand), controller }],
  };
}

function eventsOf(before: Run<ErrandWork>, { state, trigger }: Run<ErrandWork>): Event[] {
  const message = state.why?.message ?? "";
  if (state.finish) return [(state.phase === "Failed" ? warning : normal)(relayed(state.phase), message)];
  if (state.start && !before.state.start) return [normal("Started", trigger.cause.message)];
  const isProposed =
    state.why?.reason === AWAITING_APPROVAL && state.approval?.digest !== before.state.approval?.digest;
  const proposedSteps = state.steps.filter(
    ({ name, why, approval }) =>
      why?.reason === AWAITING_APPROVAL &&
      approval?.digest !== before.state.steps.find((step) => step.name === name)?.approval?.digest,
  );
  return [
    ...proposedSteps.map(({ name, why }) => normal(AWAITING_APPROVAL, `Step ${name}: ${why?.message}`)),
    ...(isProposed ? [normal(AWAITING_APPROVAL, message)] : []),
    ...(state.slow && !before.state.slow ? [warning(SLOW.reason, SLOW.message)] : []),
    ...(awaitsRetry(state) && !awaitsRetry(before.state) ? [warning("Retrying", message)] : []),
  ];
}
