/** A QuarksJob as a definition: when it runs. */

import { ONCE_KEY, type QuarksJob, quarksJobs, strategyOf } from "../../../api/quarks/resources.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import type { Definition, Memory } from "../../../model/definition.js";
import { canonicalJson } from "../../../model/json.js";
import { shortHash } from "../../../model/names.js";
import type { Reason } from "../../../model/result.js";
import { NEW_RUN } from "../../../model/run.js";
import { decodeMemory, encodeMemory } from "../../../model/stored/memory.js";
import { statusErrand } from "../../../model/stored/status.js";
import type { DefinitionDialect } from "../../contract/definitions.js";
import { definitionEvents } from "../events.js";
import { createdAt } from "../run/children.js";
import { inferMemory, runOf, toRecord } from "../run/inherited.js";
import { jobOf } from "../run/job.js";
import { jobName } from "../run/names.js";
import type { QuarksSettings } from "../selection.js";
import { isMonitored } from "../selection.js";
import { workOf } from "../spec.js";
import { statusOf } from "../status.js";
import { isConfigChange, revisionOf, watchesConfig } from "./revision.js";

export function quarksDefinitions(settings: QuarksSettings): DefinitionDialect<QuarksJob> {
  const { monitoredId, mergeWindow = 0 } = settings;
  return {
    resource: quarksJobs,
    read: (object, cluster) =>
      isMonitored(object, settings, cluster) ? definitionOf(object, mergeWindow, cluster) : undefined,
    memory: memoryOf,
    echoes: { errand: { memory: true } },
    stateTriggers: { revision: revisionOf },
    reporting: { events: definitionEvents },

    runs(object, cluster) {
      const run = runOf(object, cluster);
      return run ? [{ ...run, object }] : [];
    },

    trialWorkloads(object, cluster) {
      const work = workOf(object.spec);
      if (work.kind !== "ok" || !isMonitored(object, settings, cluster)) return undefined;
      // Runs are numbered from 1, so this name is always free.
      const workload = jobOf(object, jobName(object, 0), work.value, settings, cluster);
      return [{ workload, field: "spec.template", lenient: true }];
    },

    spawn(object, trigger, cluster) {
      const name = jobName(object, trigger.sequence ?? 0);
      const run = { name, definition: object.metadata.name, trigger, createdAt: cluster.now, state: NEW_RUN };
      const errand = statusErrand.encode({ ...statusErrand.decodeOrSkip(object), monitoredId, run: toRecord(run) });
      return { kind: "embed", object: { ...object, status: { ...object.status, errand } } };
    },

    render: (object, { memory }, cluster) =>
      statusOf(
        object,
        statusErrand.encode({ monitoredId, memory: encodeMemory(memory), run: toRecord(runOf(object, cluster)) }),
        problemOf(object, memory),
      ),
  };
}

export function definitionOf(object: QuarksJob, windowMs: number, cluster: ClusterReader): Definition {
  const memory = memoryOf(object, cluster);
  const strategy = strategyOf(object);
  const watches = watchesConfig(object);
  const work = workOf(object.spec);
  const once = {
    key: ONCE_KEY,
    edit: shortHash(canonicalJson(object.spec?.template ?? {})),
    // `once` is spent by a Job, whatever its result, and not by a run whose Job was refused.
    until: runOf(object, cluster)?.state.steps[0]?.attempts.some(({ uid }) => uid) ? "started" : "succeeded",
  } as const;
  return {
    createdAt: createdAt(object),
    problem: work.kind === "ok" ? undefined : work.why,
    once: strategy === "once" ? once : undefined,
    requested: strategy === "now",
    // It stays on once there is a baseline, so that the baseline follows while changes do not count.
    onChange: watches || memory.served ? { counts: isConfigChange } : undefined,
    baseline: watches && memory.onceKeys?.includes(ONCE_KEY),
    debounce: { quietMs: windowMs, maxMs: windowMs, of: "everything" },
    singleRun: true,
  };
}

function memoryOf(object: QuarksJob, cluster: ClusterReader): Memory {
  const stored = statusErrand.decodeOrSkip(object)?.memory;
  const memory = stored ? decodeMemory(stored) : inferMemory(object, cluster);
  const strategy = strategyOf(object);
  if (strategy === "done") return { ...memory, onceKeys: [ONCE_KEY] };
  const { made = 0, served = 0 } = memory.requests ?? {};
  // Going back to `manual` inside the window does not cancel what opened it.
  const keepsTrigger = strategy === "manual" && memory.pending && made <= served;
  return keepsTrigger ? { ...memory, requests: { made: served + 1, served } } : memory;
}

function problemOf(object: QuarksJob, { checked }: Memory): Reason | undefined {
  const work = workOf(object.spec);
  if (work.kind !== "ok") return work.why;
  return checked?.generation === object.metadata.generation ? checked?.problem : undefined;
}
