/** A child as its parent makes and sees it. */

import type { ErrandWork } from "../../../api/errand/frozen-work.js";
import {
  ERRAND_LABEL,
  ERRAND_UID_ANNOTATION,
  type Errand,
  type ErrandRun,
  errandRuns,
} from "../../../api/errand/resources.js";
import type { ErrandRunSpec } from "../../../api/errand/run-spec.js";
import type { ChildRequest, Children } from "../../../dialects/contract/runs.js";
import { controlledBy, type Manifest } from "../../../kube/objects.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import { own } from "../../../model/json.js";
import { FINALIZER, SIGNATURE_ANNOTATION } from "../../../model/marks.js";
import { labelValue } from "../../../model/names.js";
import { isHandler } from "../../../model/pipeline.js";
import { invalid, ok, type Result } from "../../../model/result.js";
import type { Attempt, Results, Run, RunState } from "../../../model/run.js";
import { expand } from "../../../model/variables.js";
import { indexEnv, withKeys } from "../parallel.js";
import { valuesOf } from "../parameters/resolve.js";
import { parametersOf } from "../plan.js";
import { childKey } from "../resume/children.js";
import { readRun, scheduledTimeOf } from "../status.js";
import { taskNamed, tasksOf } from "../tasks.js";
import { valuesFor } from "../variables/step-values.js";
import { calleesOf, givenBy, isCall, lookupIn, mismatch, needsApproval, secretIn } from "./calls.js";
import { isSignedChild, signatureOf } from "./parents.js";

export const errandChildren: Children<ErrandRun, ErrandWork> = {
  look({ metadata: { namespace, uid } }, attempt, { definition }, cluster) {
    const found = cluster.get(errandRuns, { namespace, name: attempt.name });
    const isOurs =
      found &&
      (attempt.uid
        ? found.metadata.uid === attempt.uid
        : found.spec.parent?.uid === uid && isSignedChild(found, cluster));
    const child = isOurs ? { uid: found.metadata.uid, state: readRun(found).state } : undefined;
    const hasFailed = child ? child.state.finish && child.state.phase !== "Succeeded" : attempt.uid || attempt.verdict;
    return { child, unapproved: Boolean(hasFailed) && lacksApproval(child?.state, definition, namespace, cluster) };
  },
  request: requestOf,
};

/** Of a child that is gone or never started, only its Errand can tell. */
function lacksApproval(
  state: RunState | undefined,
  errand: string,
  namespace: string,
  cluster: ClusterReader,
): boolean {
  if (state?.start) return state.steps.some(({ unapproved }) => unapproved);
  const lookup = lookupIn(cluster, namespace);
  const callee = lookup(errand);
  if (!callee || state?.approval) return true;
  return [callee, ...calleesOf(tasksOf(callee.spec), lookup)].some(({ spec }) => needsApproval(spec));
}

function requestOf(
  object: ErrandRun,
  run: Run<ErrandWork>,
  attempt: Attempt,
  cluster: ClusterReader,
): Result<ChildRequest> {
  const { work } = run.state;
  const call = work && taskNamed(work, attempt.step);
  if (!work || !call || !isCall(call)) throw new Error(`step ${attempt.step} calls no errand`);
  const { namespace, name, uid } = object.metadata;
  const callee = lookupIn(cluster, namespace)(call.errand.name);
  if (!callee) return invalid("ErrandNotFound", `There is no Errand ${call.errand.name} in namespace ${namespace}`);
  const unfit = mismatch(call, work.secrets, callee);
  if (unfit) return invalid("InvalidCall", unfit);

  const known = valuesFor(object, run.state, work, call);
  const parallel = withKeys(work, call, known);
  const values = { ...indexEnv(parallel, attempt.index), ...known };
  const [plain, envelopes]: [[string, string][], { from: string; to: string; envelope: string }[]] = [[], []];
  for (const [to, text] of givenBy(call)) {
    const from = secretIn(text, work.secrets);
    const field = `${call.field}.errand.parameters.${to}`;
    const value = from
      ? expand(text, { [from]: own(object.spec.sealedParameters, from) ?? "" }, field)
      : expand(text, values, field);
    if (value.kind === "invalid") return value;
    if (from) envelopes.push({ from, to, envelope: value.value });
    else plain.push([to, value.value]);
  }

  const parameters = Object.fromEntries(plain);
  const earlier = own(work.resumed?.children, childKey(attempt.step, parallel, attempt.index));
  const runNamed = (name: string): ErrandRun | undefined => cluster.get(errandRuns, { namespace, name });
  const resume = earlier && hadValues(runNamed(earlier), callee, parameters, runNamed) ? earlier : undefined;
  const spec: ErrandRunSpec = {
    errand: callee.metadata.name,
    parent: { name, uid, step: call.name ?? "" },
    parameters: resume || plain.length === 0 ? undefined : parameters,
    resume,
    redo: resume && work.resumed?.childrenRedoNothing ? [] : undefined,
    scheduledTime: scheduledTimeOf(run),
    overrideFreeze: object.spec.overrideFreeze || isHandler(call) || undefined,
    requestedBy: object.spec.requestedBy,
    cancel: false,
  };
  const signature = signatureOf(attempt.name, spec, cluster);
  return ok({
    secrets: envelopes.map(({ from, to, envelope }) => ({
      envelope,
      from: { namespace, definitionUid: work.errandUid, run: name, name: from, request: object.spec },
      to: { namespace, definitionUid: callee.metadata.uid, run: attempt.name, name: to, request: spec },
    })),
    manifestOf: (sealed, traceparent): Manifest<ErrandRun> => ({
      apiVersion: errandRuns.apiVersion,
      kind: errandRuns.kind,
      metadata: {
        namespace,
        name: attempt.name,
        labels: { [ERRAND_LABEL]: labelValue(spec.errand) },
        annotations: {
          [ERRAND_UID_ANNOTATION]: callee.metadata.uid,
          [SIGNATURE_ANNOTATION]: signature,
          ...(traceparent && { traceparent }),
        },
        ownerReferences: [controlledBy(object)],
        finalizers: [FINALIZER],
      },
      spec: { ...spec, sealedParameters: envelopes.length > 0 ? sealed : undefined },
    }),
  });
}

/** A resume has the earlier run's values, so other values need a fresh child. One that is gone is left to refuse. */
function hadValues(
  earlier: ErrandRun | undefined,
  { spec }: Errand,
  given: Results,
  runNamed: (name: string) => ErrandRun | undefined,
): boolean {
  if (!earlier?.status?.work) return true;
  const [then, now] = [parametersOf(earlier, earlier.status.work), valuesOf(spec.parameters ?? [], given)];
  // Only the first child of a chain of resumes says what the call gave. A set ends a loop of names.
  const chain = new Set([earlier]);
  for (const { spec } of chain) {
    const before = spec.resume && runNamed(spec.resume);
    if (before) chain.add(before);
  }
  const wasGiven = (name: string): boolean => [...chain].some(({ spec }) => own(spec.parameters, name) !== undefined);
  return Object.keys(now).every(
    (name) => own(then, name) === now[name] || !(Object.hasOwn(given, name) || wasGiven(name)),
  );
}
