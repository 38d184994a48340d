/** A QuarksJob as a run: one Job at a time, recorded in its own status. */

import type { QuarksWork } from "../../../api/quarks/frozen-work.js";
import { type QuarksJob, quarksJobs, setStrategy, strategyOf } from "../../../api/quarks/resources.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import type { Freeze, Frozen } from "../../../model/freeze.js";
import { singleStep } from "../../../model/pipeline.js";
import { NO_RETRY, type Plan } from "../../../model/plan.js";
import { ok, type Reason } from "../../../model/result.js";
import { statusErrand } from "../../../model/stored/status.js";
import { isInputOf, missingInput } from "../../../workload/inputs.js";
import type { RunDialect } from "../../contract/runs.js";
import { cancelTime } from "../../shared/cancel.js";
import { runEvents } from "../events.js";
import { saveOf } from "../outputs/save.js";
import type { QuarksSettings } from "../selection.js";
import { isMonitored, isOurs, operatorOf } from "../selection.js";
import { workOf } from "../spec.js";
import { reportedProblem, statusOf } from "../status.js";
import { endOf, jobsOf } from "./children.js";
import { runOf, toRecord } from "./inherited.js";
import { jobOf } from "./job.js";
import { withLatestVersions, writtenReferences } from "./references.js";

export function quarksRuns(settings: QuarksSettings): RunDialect<QuarksJob, QuarksWork> {
  const { monitoredId } = settings;
  return {
    resource: quarksJobs,
    controls: (object, run) => ({ gates: [], cancelAt: cancelTime(object, run.name) }),
    plan: (_object, work) => singleStep(planOf(work)),
    attemptName: (_object, run) => run.name,
    echoes: { errand: { run: { state: { attempts: { uid: true } } } } },
    reporting: { events: (_object, before, after) => runEvents(before, after) },

    read: (object, cluster) => (isOurs(operatorOf(object, cluster), monitoredId) ? runOf(object, cluster) : undefined),

    freeze: (object, _run, cluster) =>
      isMonitored(object, settings, cluster) ? freeze(object, cluster) : { kind: "ignore" },

    attempt(object, run, work, _id, cluster) {
      if (work.kind === "adopted") throw new Error(`Job ${run.name} was adopted, and is never created again`);
      return { workload: jobOf(object, run.name, work, settings, cluster) };
    },

    // A `once` that was set after the run had started is not this run's to spend.
    beforeWorkload: (object, { state }) =>
      strategyOf(object) === "once" && state.claim?.inputs.once ? setStrategy(object, "done") : undefined,

    outputs: {
      save: (object, _run, work, output, cluster) =>
        work.kind === "own" ? saveOf(object, work, output, cluster) : { targets: [] },
    },

    render: (object, run) =>
      statusOf(
        object,
        statusErrand.encode({ ...statusErrand.decodeOrSkip(object), monitoredId, run: toRecord(run) }),
        reportedProblem(object),
      ),
  };
}

/** A mistake in the spec holds the run rather than fail it, which would spend its trigger. */
function freeze(object: QuarksJob, cluster: ClusterReader): Freeze<Frozen<QuarksWork>> {
  const { namespace, generation } = object.metadata;
  const work = workOf(object.spec);
  if (work.kind !== "ok") return wait(work.why);
  const checked = statusErrand.decodeOrSkip(object)?.memory?.checked;
  if (checked?.generation !== generation) return wait({ reason: "Checking", message: "Checking the edited template" });
  if (checked?.problem) return wait(checked.problem);

  const active = jobsOf(object, cluster).find((job) => !endOf(job));
  if (active) return wait({ reason: "JobActive", message: `Waiting for Job ${active.metadata.name} to end` });

  const { job } = work.value;
  const pod = withLatestVersions(job.template.spec, namespace, cluster);
  if (pod.kind !== "ok") return wait(pod.why);
  const missing = missingInput(
    writtenReferences(pod.value).filter(isInputOf(job.template)),
    pod.value,
    namespace,
    cluster,
  );
  if (missing) return wait(missing);
  return ok({ work: { ...work.value, job: { ...job, template: { ...job.template, spec: pod.value } } }, counts: true });
}

function wait(why: Reason): Freeze<never> {
  return { kind: "wait", why };
}

function planOf(work: QuarksWork): Plan {
  return {
    kind: "Job",
    taskContainers: work.kind === "own" ? work.job.template.spec.containers.map(({ name }) => name) : work.containers,
    indexes: 1,
    parallelism: 1,
    until: "AllSucceed",
    retry: NO_RETRY,
    timeouts: {},
    stopBy: "delete",
    // Even without writeOnFailure: a container that succeeded has output when its sibling fails.
    collect: work.kind === "own" && work.files.length > 0 ? "always" : "never",
    strict: false,
  };
}
