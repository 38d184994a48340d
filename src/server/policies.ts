/** The policies that a caller may get, with the errands and the runs that they bear on. */
import { errandPolicies } from "../api/errand/resources.js";
import { Policies } from "../client/policies.js";
import { summarizeRun } from "../client/runs.js";
import { keyOf, type Ref, refOf } from "../client/types.js";
import { policyGateKey } from "../model/policy.js";
import { type Access, ownerOfFound } from "./access.js";
import { ERRANDS_LISTED, type PolicyAnswer, type PolicyList, RUNS_LISTED } from "./protocol.js";
import { definitionsIn } from "./reads.js";
import { HttpError } from "./refusal.js";

export async function policiesIn(access: Access): Promise<PolicyList> {
  const summaries = (await Policies.read(access.cluster)).summaries(Date.now());
  const allowed = await Promise.all(summaries.map(({ name }) => mayGet(access, name)));
  return summaries.filter((_summary, position) => allowed[position]);
}

export async function policyIn(access: Access, name: string): Promise<PolicyAnswer> {
  const policies = await Policies.read(access.cluster);
  if (policies.areHidden) throw new HttpError(403, "ErrandPolicies may not be listed here. Ask an administrator");
  if (!(await mayGet(access, name)))
    throw new HttpError(403, `you lack the verb get on ErrandPolicy ${name}. Ask an administrator`);
  const policy = policies.summaries(Date.now()).find((it) => it.name === name);
  if (!policy) throw new HttpError(404, `there is no ErrandPolicy ${name}`);

  const errands: Ref[] = [];
  for (const summary of await definitionsIn(access))
    if ((await policies.applyingTo(summary)).some((it) => it.name === name)) errands.push(refOf(summary));
  const selected = new Set(errands.map(keyOf));
  const runs = await access.visible(access.view.unfinishedRuns(), ownerOfFound);
  const holding = runs.filter(({ run }) => run.state.start?.gates.includes(policyGateKey(name)));
  // A run takes all its places at once, so one that any limit holds back is in line at each of its policies.
  const waiting = runs
    .filter((found) => found.run.state.why?.reason === "PolicyLimit" && selected.has(keyOf(ownerOfFound(found))))
    .sort((a, b) => Number(a.run.trigger.backfill ?? false) - Number(b.run.trigger.backfill ?? false));
  const listed = (found: typeof runs): PolicyAnswer["holding"] =>
    found.slice(0, RUNS_LISTED).map(({ adapter, run }) => summarizeRun(adapter, run));
  return {
    ...policy,
    errands: errands.slice(0, ERRANDS_LISTED),
    errandCount: errands.length,
    holding: listed(holding),
    waiting: policy.limit === undefined ? [] : listed(waiting),
  };
}

function mayGet({ caller }: Access, name: string): Promise<boolean> {
  return caller.may("get", { resource: errandPolicies, name });
}
