import type { DefinitionDialect, TrialWorkload } from "../../dialects/contract/definitions.js";
import type { Api } from "../../kube/api.js";
import { hasStatus } from "../../kube/errors.js";
import type { KubeObject } from "../../kube/objects.js";
import type { Memory } from "../../model/definition.js";
import { clip, type Reason } from "../../model/result.js";
import { SECOND } from "../../model/time.js";
import { replyOf, type Signals } from "../../runtime/calls.js";
import { faultsOf, isInvalid, isMalformed } from "../../runtime/refusals.js";
import type { ReconcileContext } from "../context.js";

/** After this the definition goes on without the answer, since it must make and record runs while admission hangs. */
const WAIT_MS = SECOND;

/** Has the API server validate the workload, which a CRD cannot. Its answer is remembered, so a restart asks nothing. */
export async function withDryRun(
  { reader, client, inFlight: { dryRuns } }: ReconcileContext,
  dialect: DefinitionDialect,
  object: KubeObject,
  memory: Memory,
): Promise<Memory> {
  const { generation = 0 } = object.metadata;
  if (memory.checked?.generation === generation) return memory;
  const key = String(generation);
  if (!dryRuns.has(key)) {
    dryRuns.cut();
    const trials = await reader.ask((cluster) => dialect.trialWorkloads?.(object, cluster));
    if (!trials) return memory;
    dryRuns.start(key, undefined, (signals) => firstProblem(client, trials, signals));
  }
  const outcome = await dryRuns.awaitOrDetach(key, WAIT_MS);
  return { ...memory, checked: outcome && { generation, problem: replyOf(outcome) } };
}

async function firstProblem(
  client: Api,
  trials: readonly TrialWorkload[],
  signals: Signals,
): Promise<Reason | undefined> {
  for (const trial of trials) {
    const problem = await problemOf(client, trial, signals);
    if (problem) return problem;
  }
  return undefined;
}

async function problemOf(client: Api, trial: TrialWorkload, signals: Signals): Promise<Reason | undefined> {
  const { resource, manifest } = trial.workload;
  try {
    await client.create(resource, manifest, { ...signals, dryRun: true, strict: !trial.lenient });
  } catch (error) {
    if (isMalformed(error))
      return clip({ reason: "InvalidTemplate", message: `In ${trial.field}: ${faultsOf(error)}` });
    // A quota, a policy or a webhook can relent without an edit. While it refuses, a run says so.
    if (!isInvalid(error) && !hasStatus(error, 403, 500)) throw error;
  }
  return undefined;
}
