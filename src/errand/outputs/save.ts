import type { ErrandWork } from "../../api/errand/frozen-work.js";
import { BY_VERSION_OF, type ErrandRun, errands } from "../../api/errand/resources.js";
import type { CollectedOutput } from "../../dialects/contract/runs.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import { own } from "../../model/json.js";
import { labelValue } from "../../model/names.js";
import { ok, type Reason, type Result } from "../../model/result.js";
import type { Run, StoredOutput } from "../../model/run.js";
import type { Save, SaveTarget } from "../../model/save.js";
import { statusMemory } from "../../model/stored/status.js";
import { inputLabel } from "../../workload/inputs.js";
import { taskNamed } from "../run/tasks.js";
import { passedOutputs, targetOf } from "../run/work.js";
import { type Data, type Output, resourceOf, type Target } from "./data.js";
import { keysOf } from "./files.js";
import { type Storing, storingOf } from "./target.js";
import { newestVersion } from "./versions.js";

/** Checks every output. The engine decides which are written if one is not in order. */
export function saveOutputs(
  object: ErrandRun,
  run: Run<ErrandWork>,
  work: ErrandWork,
  harvest: CollectedOutput,
  cluster: ClusterReader,
): Save {
  const targets: SaveTarget[] = [];
  const superseded: StoredOutput[] = [];
  const warnings: string[] = [];
  // The task names its keys, and could name one after a secret parameter's value.
  const withholdsNames = object.spec.sealedParameters !== undefined;
  let problem: Reason | undefined;
  for (const due of (taskNamed(work, harvest.step).outputs ?? []).map(targetOf)) {
    const always = due.when === "Always";
    if (!harvest.succeeded && !always) continue;
    const data = keysOf(due, harvest.collected, warnings, {
      withholdsNames,
      storesAsWritten: work.rules === undefined,
    });
    const storing = data.kind === "ok" ? writesFor(due, data.value, object, run, work, cluster) : data;
    const output = {
      kind: due.kind,
      name: due.name,
      keys: data.kind === "ok" && !withholdsNames ? [...data.value.keys()].sort() : [],
    };
    if (storing.kind === "invalid") problem ??= storing.why;
    else if (storing.value.kind === "superseded") superseded.push(output);
    else
      targets.push({ output, always, writes: storing.value.writes, written: storing.value.kind === "alreadyWritten" });
  }
  return {
    targets,
    superseded,
    ...(warnings.length > 0 && { warnings }),
    problem: problem ?? lostOnTheWay(superseded, work),
  };
}

/** The steps that follow would read another run's values. */
function lostOnTheWay(superseded: readonly StoredOutput[], work: ErrandWork): Reason | undefined {
  const label = superseded.map(inputLabel).find((each) => passedOutputs(work).has(each));
  if (label === undefined) return undefined;
  return { reason: "OutputSuperseded", message: `A later run has written ${label}, which the next steps read` };
}

function writesFor(
  output: Output,
  data: Data,
  object: ErrandRun,
  run: Run<ErrandWork>,
  work: ErrandWork,
  cluster: ClusterReader,
): Result<Storing> {
  const { namespace, uid: runUid } = object.metadata;
  const errandName = object.spec.errand;
  const logicalTime = run.state.start?.logicalTime ?? 0;
  // The stamp on a target goes with the target if someone deletes it; the Errand's copy does not.
  const newest = own(
    statusMemory.decodeOrSkip(cluster.get(errands, { namespace, name: errandName }) ?? {})?.outputs,
    `${output.kind}/${output.name}`,
  );
  if (newest !== undefined && newest > logicalTime) return ok({ kind: "superseded" });

  const resource = resourceOf(output);
  const named = (name: string): Target | undefined => cluster.get(resource, { namespace, name });
  const versions = cluster.list(resource, BY_VERSION_OF, `${namespace}/${labelValue(output.name)}`);
  const latest = newestVersion(output, versions);
  return storingOf({
    output,
    data,
    errandName,
    namespace,
    runUid,
    stamp: { definitionUid: work.errandUid, logicalTime },
    precededBy: work.precededBy,
    existing: named(output.name),
    versions,
    latestVersion: latest && named(latest.metadata.name),
    isTaken: (name) => named(name) !== undefined,
  });
}
