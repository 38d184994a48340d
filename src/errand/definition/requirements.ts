/** What an Errand needs of the install, beyond what the operator needs to serve the namespace at all. */

import type { Task } from "../../api/errand/frozen-work.js";
import type { Errand } from "../../api/errand/resources.js";
import type { RequiredRight, Requirements } from "../../dialects/contract/definitions.js";
import { ROLLING } from "../../engine/observe/rollout.js";
import { events, jobs, persistentVolumeClaims, pods, type Resource, type Right, secrets } from "../../kube/objects.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import { perObject } from "../../model/memoize.js";
import { resourceOf } from "../outputs/data.js";
import { whyUnwatched } from "../rollouts/after-rollout.js";
import { type CallContext, calleesOf, callProblem, callsOf, lookupIn } from "../run/children/calls.js";
import { isSecret } from "../run/parameters/secret.js";
import { canBeStoppedUnseen } from "../run/plan.js";
import { hasPods, tasksOf } from "../run/tasks.js";
import { fieldOf, targetOf } from "../run/work.js";

/** Verbs on a resource of the Errand's namespace, and the field that calls for them. */
interface ApiUse extends Pick<Right, "resource" | "subresource"> {
  readonly field: string;
  readonly verbs: readonly string[];
  readonly name?: string;
  /** The chart's value that grants it, if its roles do not always. */
  readonly switch?: string;
}

/** For an Errand whose templates are well formed. */
export function requirementsOf(
  errand: Errand,
  cluster: ClusterReader,
  problemOf: CallContext["problemOf"],
): Requirements {
  const lookup = lookupIn(cluster, errand.metadata.namespace);
  const switchedOff = whyUnwatched(errand, cluster) ?? callProblem(errand, { lookup, problemOf });
  const callees = switchedOff ? [] : calleesOf(callsOf(errand.spec), lookup);
  const below = callees.flatMap((callee) =>
    rightsOf(callee).map((right) => ({
      ...right,
      why: { ...right.why, message: `In Errand ${callee.metadata.name}, ${right.why.message}` },
    })),
  );
  return { switchedOff, rights: [...rightsOf(errand), ...below] };
}

const rightsOf = perObject(({ metadata: { namespace }, spec }: Errand): RequiredRight[] => {
  const uses = [
    ...tasksOf(spec).flatMap(usesOf),
    ...(spec.workspace ? [use("spec.workspace", persistentVolumeClaims, "create")] : []),
    ...(spec.parameters?.some(isSecret) ? [use("spec.parameters", secrets, "create")] : []),
  ];
  return uses.flatMap((each) => each.verbs.map((verb) => required(each, verb, namespace)));
});

function use(field: string, resource: Resource, ...verbs: string[]): ApiUse {
  return { field, resource, verbs };
}

function usesOf(task: Task): ApiUse[] {
  const { restart, jobTemplate, outputs = [], results } = task;
  const field = fieldOf(task);
  if (restart) {
    return restart.map(({ kind, name }, place) => ({
      ...use(`${field}[${place}]`, ROLLING[kind], "patch", "get"),
      name,
      switch: "rollouts.restart",
    }));
  }
  if (!hasPods(task)) return [];
  const collected = outputs.length > 0 ? "outputs" : results && "results";
  return [
    // A lone pod's create comes before any work, and says itself why it is refused.
    ...(jobTemplate || task.name !== undefined ? [use(field, jobTemplate ? jobs : pods, "create")] : []),
    ...(canBeStoppedUnseen(task) ? [use(field, events, "list")] : []),
    ...(collected ? [{ ...use(`${task.field}.${collected}`, pods, "get"), subresource: "log" }] : []),
    ...outputs.map(targetOf).flatMap((target, place) => {
      const [at, resource] = [`${task.field}.outputs[${place}]`, resourceOf(target)];
      return [use(at, resource, "create"), { ...use(at, resource, "patch"), name: target.name }];
    }),
  ];
}

function required(use: ApiUse, verb: string, namespace: string): RequiredRight {
  const { field, resource, subresource, name } = use;
  const what = subresource ? `${resource.plural}/${subresource}` : resource.plural;
  const cure = use.switch
    ? `Set ${use.switch} in its chart`
    : "Set rbac.create in its chart, or add that to the role that you gave it";
  const message = `${field}: the operator may not ${verb} ${what} in this namespace. ${cure}`;
  return { verb, resource, subresource, at: { namespace, name }, why: { reason: "MissingRight", message } };
}
