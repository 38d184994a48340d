/** The Errands that `errand` steps call, and the faults in such steps. */

import type { ErrandWork, Task, WorkSpec } from "../../../api/errand/frozen-work.js";
import { MAX_CALL_DEPTH } from "../../../api/errand/limits.js";
import { type Errand, errands } from "../../../api/errand/resources.js";
import type { ErrandSpec } from "../../../api/errand/spec.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import { perObject } from "../../../model/memoize.js";
import { isHandler } from "../../../model/pipeline.js";
import { because, type FieldError, fieldError, type Reason } from "../../../model/result.js";
import { variablesIn } from "../../../model/variables.js";
import { inputLabel } from "../../../workload/inputs.js";
import { defaultOf, resolveParameters } from "../parameters/resolve.js";
import { isSecret } from "../parameters/secret.js";
import { tasksOf } from "../tasks.js";
import { variableOf } from "../variables/variable.js";
import { targetsOf } from "../work.js";

/** Finds an Errand of the caller's namespace. */
export type Lookup = (name: string) => Errand | undefined;

export type Call = Task & Required<Pick<Task, "errand">>;

export function lookupIn(cluster: ClusterReader, namespace: string): Lookup {
  return (name) => cluster.specs.get(errands, { namespace, name });
}

export function isCall(task: Task): task is Call {
  return task.errand !== undefined;
}

export const callsOf = perObject((work: WorkSpec): readonly Call[] => tasksOf(work).filter(isCall));

/** Each Errand that these tasks call, directly or not, once. */
export function calleesOf(tasks: readonly Task[], lookup: Lookup): Errand[] {
  const names = new Set(tasks.filter(isCall).map(({ errand }) => errand.name));
  const found: Errand[] = [];
  // A set yields what is added to it on the way.
  for (const name of names) {
    const callee = lookup(name);
    if (callee) found.push(callee);
    for (const { errand } of callee ? callsOf(callee.spec) : []) names.add(errand.name);
  }
  return found;
}

export function needsApproval({ approval, steps }: ErrandSpec): boolean {
  return approval !== undefined || (steps?.some((step) => step.approval) ?? false);
}

export function childOutputsOf(spec: WorkSpec, lookup: Lookup): ErrandWork["childOutputs"] {
  const entries = callsOf(spec).flatMap((call) => {
    const labels = calleesOf([call], lookup).flatMap((callee) => targetsOf(callee.spec).map(inputLabel));
    return labels.length > 0 ? [[call.name ?? "", labels] as const] : [];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** The parameters that a call gives, as written. */
export function givenBy({ errand }: Call): [name: string, text: string][] {
  return Object.entries(errand.parameters ?? {}).map(([name, value]) => [name, String(value)]);
}

/** The caller's secret parameter that `text` stands for as a whole. */
export function secretIn(text: string, secrets: readonly { readonly name: string }[] = []): string | undefined {
  return secrets.find(({ name }) => text === `$(${name})`)?.name;
}

/** The first fault in an Errand's calls that shows without the Errands that it calls. */
export function argumentProblem(spec: ErrandSpec): Reason | undefined {
  for (const call of callsOf(spec)) {
    for (const [parameter, text] of givenBy(call)) {
      for (const name of variablesIn(text)) {
        const variable = variableOf(spec, call, name);
        const isMixed = variable.kind === "ok" && variable.value.parameter?.type === "secret" && text !== `$(${name})`;
        const fault =
          variable.kind === "invalid"
            ? variable.why.message
            : isMixed && `${name} is a secret parameter, which passes only whole. Write $(${name}) alone`;
        if (fault) return because("InvalidVariable", fieldError(`${call.field}.errand.parameters.${parameter}`, fault));
      }
    }
  }
  return undefined;
}

/** Why `callee` does not fit the call. `secrets` are the caller's secret parameters. */
export function mismatch(call: Call, secrets: ErrandWork["secrets"], callee: Errand): FieldError | undefined {
  const { name } = callee.metadata;
  const { parameters: declared = [] } = callee.spec;
  const given = givenBy(call);
  for (const [parameter, text] of given) {
    const at = `${call.field}.errand.parameters.${parameter}`;
    const target = declared.find((each) => each.name === parameter);
    if (!target) return fieldError(at, `Errand ${name} has no such parameter. Check the spelling`);
    const secret = secretIn(text, secrets);
    if (secret && !isSecret(target))
      return fieldError(at, `${secret} is secret, and Errand ${name} would show it. Give ${parameter} the type secret`);
    if (!secret && isSecret(target))
      return fieldError(
        at,
        `it is secret in Errand ${name}, so only a secret parameter can be passed to it. Declare one, and write $(NAME)`,
      );
    const checked = variablesIn(text).length === 0 ? resolveParameters([target], { [parameter]: text }) : undefined;
    if (checked?.kind === "invalid") return fieldError(at, `in Errand ${name}, ${checked.why.message}`);
  }
  const lacking = declared.find((each) => each.required && !defaultOf(each) && !given.some(([it]) => it === each.name));
  if (lacking)
    return fieldError(`${call.field}.errand.parameters`, `Errand ${name} requires ${lacking.name}. Give it a value`);
  const results = tasksOf(callee.spec).flatMap((task) => task.results ?? []);
  const unknown = call.results?.find((result) => !results.includes(result));
  if (!unknown) return undefined;
  return fieldError(`${call.field}.results`, `Errand ${name} has no result ${unknown}. Check the spelling`);
}

export interface CallContext {
  readonly lookup: Lookup;
  /** Why no run of a callee could start, whoever calls it. */
  problemOf(callee: Errand): Reason | undefined;
  /** A callee that is not found may exist all the same, as when files are checked. */
  readonly mayBeElsewhere?: boolean;
}

/** Where a run stands among those that call it. */
export interface CallPath {
  /** The names of its ancestors' Errands, from the first. */
  readonly callers: readonly string[];
  readonly isForHandler?: boolean;
  readonly isApproved?: boolean;
}

/** The first fault in the calls below an Errand. */
export function callProblem(
  errand: Errand,
  context: CallContext,
  path: CallPath = { callers: [] },
): Reason | undefined {
  const { metadata, spec } = errand;
  const callers = [...path.callers, metadata.name];
  /** Many steps may call one Errand. */
  const checked = new Set<string>();
  for (const call of callsOf(spec)) {
    const { name } = call.errand;
    const at = `${call.field}.errand`;
    const chain = [...callers, name].join(" -> ");
    if (callers.includes(name))
      return because("Cycle", fieldError(at, `these call each other: ${chain}. Remove a call`));
    if (callers.length > MAX_CALL_DEPTH)
      return because(
        "InvalidCall",
        fieldError(
          at,
          `calls go at most ${MAX_CALL_DEPTH} deep, and these go deeper: ${chain}. Call one of them from higher up`,
        ),
      );
    const callee = context.lookup(name);
    if (!callee) {
      if (context.mayBeElsewhere) continue;
      return because(
        "ErrandNotFound",
        fieldError(at, `there is no Errand ${name} in this namespace. Create it, or correct the name`),
      );
    }
    const unfit = mismatch(call, spec.parameters?.filter(isSecret), callee);
    if (unfit) return because("InvalidCall", unfit);
    const isForHandler = path.isForHandler || isHandler(call);
    const isApproved = path.isApproved || spec.approval !== undefined || call.approval !== undefined;
    const key = [name, isForHandler, isApproved].join();
    if (checked.has(key)) continue;
    checked.add(key);
    const below = { callers, isForHandler, isApproved };
    const why = context.problemOf(callee) ?? calleeProblem(callee.spec, below) ?? callProblem(callee, context, below);
    if (why) return because(why.reason, fieldError(at, `in Errand ${name}, ${why.message}`));
  }
  return undefined;
}

/** Why an Errand cannot be called from there. */
export function calleeProblem(spec: ErrandSpec, { isForHandler, isApproved }: CallPath): Reason | undefined {
  if (isForHandler && needsApproval(spec))
    return {
      reason: "InvalidCall",
      message: "approval is needed, which a handler cannot wait for. Call it from an ordinary step",
    };
  return isApproved ? unpinnedScript(tasksOf(spec)) : undefined;
}

export function unpinnedScript(tasks: readonly Task[]): Reason | undefined {
  const task = tasks.find(({ script }) => script?.url !== undefined && !script.sha256);
  const cure = "an approver must know what is downloaded. Set sha256";
  return task && because("InvalidTemplate", fieldError(`${task.field}.script.url`, cure));
}
