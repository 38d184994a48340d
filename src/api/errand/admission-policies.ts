/** The ValidatingAdmissionPolicies. The chart has a generated copy, and `errand dev` applies them as they are. */
import { SENDER_PREFIX } from "../../model/sender.js";
import { COPY_LABEL, ERRAND_LABEL, ERRAND_UID_ANNOTATION, TRIGGER_ANNOTATION } from "./resources.js";

export interface AdmissionSettings {
  /** The install's system namespace. */
  readonly install: string;
  /** User names. The server names other people, having asked RBAC about them. */
  readonly operator: string;
  readonly server: string;
  /** Besides stopping forgery, it demands a name on each request, and the verbs start and cancel. */
  readonly checksVerbs: boolean;
}

interface Validation {
  readonly expression: string;
  readonly message?: string;
  readonly messageExpression?: string;
  readonly reason?: "Forbidden";
}

export interface AdmissionPolicy {
  readonly name: string;
  readonly spec: object;
}

const CLEAN_UP_USERS = [
  "system:kube-controller-manager",
  "system:serviceaccount:kube-system:generic-garbage-collector",
  "system:serviceaccount:kube-system:namespace-controller",
];

export function admissionPolicies(settings: AdmissionSettings): AdmissionPolicy[] {
  const name = `${settings.install}.errand.dev`;
  return [
    { name, spec: runPolicy(settings) },
    { name: `restart.${name}`, spec: restartPolicy(settings, ERRANDS) },
    { name: `restart.sets.${name}`, spec: restartPolicy(settings, SETS) },
    { name: `copies.${name}`, spec: copyPolicy(settings) },
    ...(settings.checksVerbs
      ? [
          { name: `calls.${name}`, spec: callPolicy(settings, ERRANDS) },
          { name: `calls.sets.${name}`, spec: callPolicy(settings, SETS) },
        ]
      : []),
  ];
}

/** Each policy with a binding that denies in all namespaces. */
export function admissionManifests(settings: AdmissionSettings): object[] {
  const apiVersion = "admissionregistration.k8s.io/v1";
  return admissionPolicies(settings).flatMap(({ name, spec }) => [
    { apiVersion, kind: "ValidatingAdmissionPolicy", metadata: { name }, spec },
    {
      apiVersion,
      kind: "ValidatingAdmissionPolicyBinding",
      metadata: { name },
      spec: { policyName: name, validationActions: ["Deny"] },
    },
  ]);
}

function rule(group: string, resources: readonly string[], ...operations: string[]): object {
  return { apiGroups: [group], apiVersions: ["*"], resources, operations };
}

function named(expressions: Readonly<Record<string, string>>): object[] {
  return Object.entries(expressions).map(([name, expression]) => ({ name, expression }));
}

function needsVerb(verb: string, action: string, unless: string): Validation {
  return {
    expression: `${unless} || variables.rights.check('${verb}').allowed()`,
    messageExpression: `'${action} needs the verb ${verb} on Errand ' + variables.errand`,
    reason: "Forbidden",
  };
}

function withUserName(message: string, expression: string): Validation {
  return { expression, messageExpression: `'${message} your user name, ' + request.userInfo.username` };
}

function isCaller(name: string): string {
  return `(variables.namesAnyone || ${name} == request.userInfo.username)`;
}

const NO_CREATE = "request.operation != 'CREATE'";
const NO_UPDATE = "request.operation != 'UPDATE'";
/** Deleting an Errand ends its runs, so that right covers these too. The garbage collector has it. */
const MAY_DELETE_ERRAND = "variables.rights.check('delete').allowed()";

const AGAINST_FORGERY: readonly Validation[] = [
  {
    expression: `${NO_CREATE} || !(has(object.spec.approvals) || has(object.spec.rejectedBy))`,
    // The operator looks for these words.
    message: "a new run may carry no approvals",
  },
  needsVerb("approve", "approving or rejecting a run", "(variables.newApprovals <= 0 && !variables.rejects)"),
  withUserName(
    "add one approval at a time, by",
    `variables.newApprovals <= 0 || (variables.newApprovals == 1 && ${isCaller("variables.approver")})`,
  ),
  {
    expression:
      "variables.newApprovals <= 0 || (variables.approver != object.spec.?requestedBy.orValue('') && " +
      "!(variables.approver in oldObject.?status.?requesters.orValue([])))",
    message: "whoever asked for a run, or for one that led to it, cannot approve it",
    reason: "Forbidden",
  },
  withUserName("spec.rejectedBy must be", `!variables.rejects || ${isCaller("object.spec.rejectedBy")}`),
  withUserName(
    "spec.canceledBy is set together with cancel, to",
    "object == null || !has(object.spec.canceledBy) || (oldObject != null && has(oldObject.spec.canceledBy)) || " +
      `(object.spec.cancel && (oldObject == null || !oldObject.spec.cancel) && ${isCaller("object.spec.canceledBy")})`,
  ),
  needsVerb("override", "overriding a freeze", `${NO_CREATE} || !object.spec.?overrideFreeze.orValue(false)`),
  withUserName(
    "spec.requestedBy must be",
    `${NO_CREATE} || !has(object.spec.requestedBy) || ${isCaller("object.spec.requestedBy")}`,
  ),
  {
    expression:
      `request.operation == 'DELETE' || ['${TRIGGER_ANNOTATION}', '${ERRAND_UID_ANNOTATION}'].all(key, ` +
      "object.metadata.?annotations[?key].orValue('') == " +
      "(oldObject == null ? '' : oldObject.metadata.?annotations[?key].orValue('')))",
    message: `only the operator sets the annotations ${TRIGGER_ANNOTATION} and ${ERRAND_UID_ANNOTATION}; leave them out`,
  },
  // Whoever took a sender's key first would have its delivery pass for a repeat.
  {
    expression: `${NO_CREATE} || variables.namesAnyone || !object.spec.?key.orValue('').startsWith('${SENDER_PREFIX}')`,
    message: `keys that begin with ${SENDER_PREFIX} are kept for webhooks; use another`,
  },
  {
    expression: `${NO_CREATE} || !has(object.spec.parent)`,
    message: "only the operator sets spec.parent; leave it out",
  },
  // Whoever holds the name of a triggered run or a child keeps that run from being made.
  {
    expression: `${NO_CREATE} || !object.metadata.name.matches('-[0-9]+-[0-9a-f]{6}$')`,
    message:
      "names that end in -<number>-<six hex digits> are kept for triggered runs and children; use metadata.generateName",
  },
];

const VERBS: readonly Validation[] = [
  needsVerb("start", "starting a run", NO_CREATE),
  withUserName("spec.requestedBy must be", `${NO_CREATE} || variables.namesAnyone || has(object.spec.requestedBy)`),
  needsVerb("cancel", "canceling a run", `${NO_UPDATE} || object.spec.cancel == oldObject.spec.cancel`),
  needsVerb(
    "cancel",
    "deleting an unfinished run",
    `request.operation != 'DELETE' || oldObject.?status.?finishTime.hasValue() || ${MAY_DELETE_ERRAND}`,
  ),
  // A new owner can cancel a run by being deleted, and a run without its finalizer can go unrecorded.
  needsVerb(
    "delete",
    "changing the owners or finalizers of a run",
    `${NO_UPDATE} || (${isUnchanged("ownerReferences")} && ${isUnchanged("finalizers")})`,
  ),
];

function isUnchanged(field: string): string {
  return `object.metadata.?${field} == oldObject.metadata.?${field}`;
}

function runPolicy({ operator, server, checksVerbs }: AdmissionSettings): object {
  return {
    failurePolicy: "Fail",
    matchConstraints: { resourceRules: [rule("errand.dev", ["errandruns"], "CREATE", "UPDATE", "DELETE")] },
    // The operator forges an approval in a dry run, to see that this policy is in force.
    matchConditions: named({
      "not-the-operator": `request.userInfo.username != '${operator}' || (request.operation == 'CREATE' && has(object.spec.approvals))`,
      // A backup has the operator's marks and other people's names. Whoever may restore its status could forge any.
      "not-a-restore":
        `${NO_CREATE} || !object.metadata.?annotations[?'${ERRAND_UID_ANNOTATION}'].hasValue() || ` +
        `!object.metadata.?labels[?'${ERRAND_LABEL}'].hasValue() || ` +
        "!authorizer.group('errand.dev').resource('errandruns').subresource('status').namespace(request.namespace).check('update').allowed()",
    }),
    variables: named({
      errand: "(object == null ? oldObject : object).spec.errand",
      rights: "authorizer.group('errand.dev').resource('errands').namespace(request.namespace).name(variables.errand)",
      namesAnyone: `request.userInfo.username == '${server}'`,
      approvals: "object == null ? [] : object.spec.?approvals.orValue([])",
      newApprovals: `${NO_UPDATE} ? 0 : size(variables.approvals) - size(oldObject.spec.?approvals.orValue([]))`,
      approver: "variables.newApprovals > 0 ? variables.approvals[size(variables.approvals) - 1].by : ''",
      rejects: "request.operation == 'UPDATE' && has(object.spec.rejectedBy) && !has(oldObject.spec.rejectedBy)",
    }),
    validations: checksVerbs ? [...AGAINST_FORGERY, ...VERBS] : AGAINST_FORGERY,
  };
}

/** A kind that holds an Errand's spec, and where its writer needs the rights that such a spec lends. */
interface SpecHolder {
  readonly plural: string;
  /** CEL for the Errand's spec. */
  readonly spec: string;
  /** CEL that narrows a check of rights. */
  readonly scope: string;
  readonly scopeInWords: string;
}

const ERRANDS: SpecHolder = {
  plural: "errands",
  spec: "object.spec",
  scope: ".namespace(request.namespace)",
  scopeInWords: "in its namespace",
};
const SETS: SpecHolder = {
  plural: "errandsets",
  spec: "object.spec.template.spec",
  scope: "",
  scopeInWords: "in all namespaces",
};

/** The operator writes only the members of sets, and whoever wrote the set was asked. */
function specIsWritten({ operator }: AdmissionSettings): Record<string, string> {
  return {
    "spec-is-written": "oldObject == null || object.spec != oldObject.spec",
    "not-the-operator": `request.userInfo.username != '${operator}'`,
  };
}

/** The operator restarts workloads with its own rights, so it lends them only to those who have them too. */
function restartPolicy(
  settings: AdmissionSettings,
  { plural: holders, spec, scope, scopeInWords }: SpecHolder,
): object {
  return {
    failurePolicy: "Fail",
    matchConstraints: { resourceRules: [rule("errand.dev", [holders], "CREATE", "UPDATE")] },
    matchConditions: named({
      restarts: `has(${spec}.restart) || ${spec}.?steps.orValue([]).exists(step, has(step.restart))`,
      ...specIsWritten(settings),
    }),
    variables: named({
      lists: `[${spec}.?restart.orValue([])] + ${spec}.?steps.orValue([]).map(step, step.?restart.orValue([]))`,
    }),
    validations: ["Deployment", "StatefulSet", "DaemonSet"].map((kind): Validation => {
      const plural = `${kind.toLowerCase()}s`;
      return {
        expression:
          `!variables.lists.exists(each, each.exists(workload, workload.kind == '${kind}')) || ` +
          `authorizer.group('apps').resource('${plural}')${scope}.check('patch').allowed()`,
        message: `an Errand that restarts a ${kind} needs the verb patch on ${plural} ${scopeInWords}`,
        reason: "Forbidden",
      };
    }),
  };
}

/** The operator starts children with its own rights. A check for each callee would cost more than a policy may. */
function callPolicy(settings: AdmissionSettings, { plural, spec, scope, scopeInWords }: SpecHolder): object {
  return {
    failurePolicy: "Fail",
    matchConstraints: { resourceRules: [rule("errand.dev", [plural], "CREATE", "UPDATE")] },
    matchConditions: named({
      calls: `${spec}.?steps.orValue([]).exists(step, has(step.errand))`,
      ...specIsWritten(settings),
    }),
    validations: [
      {
        expression: `authorizer.group('errand.dev').resource('errands')${scope}.check('start').allowed()`,
        message: `an Errand that calls another needs the verb start on errands ${scopeInWords}`,
        reason: "Forbidden",
      },
    ],
  };
}

/** An immutable object can still be deleted and made again, or be given an owner whose end takes it along. */
function copyPolicy({ operator }: AdmissionSettings): object {
  const trusted = [operator, ...CLEAN_UP_USERS].map((user) => `'${user}'`).join(", ");
  return {
    failurePolicy: "Fail",
    matchConstraints: {
      resourceRules: [rule("", ["configmaps", "secrets"], "CREATE", "UPDATE", "DELETE")],
      objectSelector: { matchExpressions: [{ key: COPY_LABEL, operator: "Exists" }] },
    },
    matchConditions: named({ "not-trusted": `!(request.userInfo.username in [${trusted}])` }),
    validations: [
      {
        expression: `request.operation == 'UPDATE' && ${isUnchanged("labels")} && ${isUnchanged("ownerReferences")}`,
        message: `only the operator makes or deletes an object with the label ${COPY_LABEL}. It goes when its run ends`,
        reason: "Forbidden",
      },
    ],
  };
}
