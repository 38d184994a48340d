import { errandPolicySchema, errandRunSchema, errandSchema, errandSetSchema } from "../../api/errand/crds.js";
import {
  type Errand,
  type ErrandPolicy,
  type ErrandRun,
  type ErrandSet,
  errandPolicies,
  errandRuns,
  errandSets,
  errands,
} from "../../api/errand/resources.js";
import { calendarOf } from "../../errand/definition/calendar.js";
import { parametersWithoutValue } from "../../errand/definition/warnings.js";
import { policyProblems } from "../../errand/policy.js";
import { callProblem } from "../../errand/run/children/calls.js";
import { resolveParameters } from "../../errand/run/parameters/resolve.js";
import { workProblem } from "../../errand/run/problems.js";
import { unknownStepIn } from "../../errand/run/resume/redo.js";
import { unclearSkips } from "../../errand/run/step-problems.js";
import { webhookWarnings } from "../../errand/webhook/problems.js";
import { isA, type ObjectMeta } from "../../kube/objects.js";
import { errorOf, type FieldError, fieldError } from "../../model/result.js";
import type { ManifestKind } from "../manifest-kind.js";
import { chainWarnings } from "./chains.js";

/** The parts of a task that are Kubernetes' own types. */
const TASK_TYPES = {
  template: "PodTemplateSpec",
  jobTemplate: "JobTemplateSpec",
  "script.env": "EnvVar[]",
  "script.envFrom": "EnvFromSource[]",
  "script.resources": "ResourceRequirements",
  "script.pod.tolerations": "Toleration[]",
  "script.pod.affinity": "Affinity",
  "script.pod.securityContext": "PodSecurityContext",
  "script.pod.containerSecurityContext": "SecurityContext",
  "script.pod.volumes": "Volume[]",
  "script.pod.volumeMounts": "VolumeMount[]",
};

const errand: ManifestKind<Errand> = {
  ...errands,
  schema: errandSchema,
  embedded: Object.fromEntries(
    Object.entries(TASK_TYPES).flatMap(([path, type]) => ["spec", "spec.steps[]"].map((at) => [`${at}.${path}`, type])),
  ),
  review(object, context) {
    const { metadata, spec } = object;
    const { schedule, after = [] } = spec.triggers;
    const calendar = schedule && calendarOf(schedule, `${metadata.namespace}/${metadata.name}`);
    const itself = after.findIndex(({ errand }) => errand === metadata.name);
    const lookup = (name: string): Errand | undefined =>
      context.objects
        .filter((each) => isA(errands, each))
        .find((it) => it.metadata.name === name && it.metadata.namespace === metadata.namespace);
    const problem =
      workProblem(spec) ?? callProblem(object, { lookup, problemOf: () => undefined, mayBeElsewhere: true });
    const isOver = calendar?.kind === "ok" && calendar.value.next(context.now) === undefined;
    return {
      problems: [
        calendar?.kind === "invalid" ? errorOf(calendar.why) : undefined,
        itself < 0 ? undefined : fieldError(`spec.triggers.after[${itself}]`, "an errand cannot run after itself"),
        problem && errorOf(problem),
      ],
      warnings: [
        ...(isOver ? [fieldError("spec.triggers.schedule", "it has no slot left. Check notAfter")] : []),
        ...[...parametersWithoutValue(spec), ...unclearSkips(spec)].map(errorOf),
        ...webhookWarnings(spec),
        ...chainWarnings(object, context),
      ],
    };
  },
};

const UNNAMED_HOOK = fieldError(
  "metadata.generateName",
  "Argo CD loses sight of such a hook once its Errand owns it, and the sync waits for ever. Give it a name, and argocd.argoproj.io/hook-delete-policy: BeforeHookCreation",
);

function isUnnamedHook({ generateName, annotations }: ObjectMeta, hook: string): boolean {
  return Boolean(generateName && annotations?.[hook]);
}

const run: ManifestKind<ErrandRun> = {
  ...errandRuns,
  schema: errandRunSchema,
  embedded: {},
  review({ metadata, spec }, { objects }) {
    const named = objects
      .filter((object) => isA(errands, object))
      .find((it) => it.metadata.name === spec.errand && it.metadata.namespace === metadata.namespace);
    const resolved =
      named && spec.resume === undefined
        ? resolveParameters(named.spec.parameters ?? [], spec.parameters ?? {})
        : undefined;
    const unknown = named && unknownStepIn(spec.redo, named.spec);
    return {
      problems: [
        resolved?.kind === "invalid" ? fieldError("spec.parameters", resolved.why.message) : undefined,
        unknown ? fieldError("spec.redo", unknown) : undefined,
        isUnnamedHook(metadata, "argocd.argoproj.io/hook") ? UNNAMED_HOOK : undefined,
      ],
      warnings: isUnnamedHook(metadata, "helm.sh/hook") ? [UNNAMED_HOOK] : [],
    };
  },
};

const policy: ManifestKind<ErrandPolicy> = {
  ...errandPolicies,
  schema: errandPolicySchema,
  embedded: {},
  review: (object) => ({ problems: policyProblems(object) }),
};

const set: ManifestKind<ErrandSet> = {
  ...errandSets,
  schema: errandSetSchema,
  embedded: Object.fromEntries(Object.entries(errand.embedded).map(([path, type]) => [`spec.template.${path}`, type])),
  review({ metadata, spec: { template } }, context) {
    const member = { ...errands, metadata: { ...metadata, ...template.metadata }, spec: template.spec };
    const { problems = [], warnings = [] } = errand.review?.(member, context) ?? {};
    return { problems: problems.map((problem) => problem && inTemplate(problem)), warnings: warnings.map(inTemplate) };
  },
};

function inTemplate(error: FieldError): FieldError {
  return error.field ? fieldError(`spec.template.${error.field}`, error.detail) : error;
}

export const errandKinds: readonly ManifestKind[] = [errand, run, policy, set];
