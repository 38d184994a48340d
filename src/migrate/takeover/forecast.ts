/** What the operator would do with the objects that it finds. The engine is asked, so the two cannot disagree. */

import type { DefinitionDialect } from "../../dialects/contract/definitions.js";
import type { Dialect } from "../../dialects/contract/dialect.js";
import type { RunDialect } from "../../dialects/contract/runs.js";
import { cancellation, queueLimit } from "../../engine/admission/waiting.js";
import { dueCause } from "../../engine/triggers/due.js";
import { decideSlots } from "../../engine/triggers/schedule.js";
import { definitionFactsOf } from "../../facts/definition-facts.js";
import type { KubeObject } from "../../kube/objects.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import { isActive, isQueued, type Run } from "../../model/run.js";
import { formatTime } from "../../model/time.js";
import type { ClusterSurvey } from "./handover/handover.js";
import { titleOf } from "./resources.js";

export interface Forecast {
  readonly adopted: readonly string[];
  readonly starts: readonly string[];
}

export function forecast({ definitions, runs }: Dialect, { cluster, all }: ClusterSurvey): Forecast {
  const defined = definitions ? all(definitions.resource) : [];
  const stored = all(runs.resource).flatMap((object) => {
    const run = runs.read(object, cluster);
    return run ? [{ title: titleOf(object), object, run }] : [];
  });
  const finished = stored.filter(({ run }) => run.state.finish).length;
  const queued = stored.filter(({ run }) => isQueued(run));
  const starting = queued.filter(({ object, run }) => mayStart(runs, object, run, cluster));
  const ending = queued.length - starting.length;
  return {
    adopted: [
      ...(defined.length > 0 ? [`${defined.length} of kind ${definitions?.resource.kind}`] : []),
      ...(finished > 0 ? [`${finished} of kind ${runs.resource.kind} that have finished, and stay as they are`] : []),
      ...(ending > 0 ? [`${ending} of kind ${runs.resource.kind} that will end without starting`] : []),
      ...stored.flatMap(({ title, run }) => (isActive(run) ? `${title}, which has started and is not run again` : [])),
    ],
    starts: [
      ...starting.map(({ title }) => `${title}, which has not started yet`),
      ...defined.flatMap((object) => (definitions ? triggersOf(definitions, object, cluster) : [])),
    ],
  };
}

/** False for a queued run that is canceled by the time that it is due, is invalid, or has waited too long. */
function mayStart(dialect: RunDialect, object: KubeObject, run: Run, cluster: ClusterReader): boolean {
  const controls = dialect.controls(object, run, cluster);
  const dueAt = Math.max(cluster.now, run.startAfter ?? 0);
  if (cancellation(controls, object.metadata.deletionTimestamp !== undefined, dueAt)) return false;
  const frozen = dialect.freeze(object, run, cluster);
  const limit = frozen.kind === "wait" ? queueLimit(run, controls, frozen.why) : undefined;
  return frozen.kind !== "invalid" && (!limit || limit.at > cluster.now);
}

function triggersOf(dialect: DefinitionDialect, object: KubeObject, cluster: ClusterReader): string[] {
  const facts = definitionFactsOf(dialect, object, cluster);
  if (!facts || facts.definition.suspended) return [];
  const { definition, memory } = facts;
  const cause = definition.problem ? undefined : dueCause(facts);
  const slots = decideSlots(definition.schedule, memory, { now: cluster.now, upSince: cluster.now });
  const owed = slots.memory.owedSlots ?? [];
  return [
    ...(cause ? [`${titleOf(object)} runs: ${cause.message}`] : []),
    ...(owed.length > 0 ? [`${titleOf(object)} catches up ${owed.map(formatTime).join(", ")}`] : []),
  ];
}
