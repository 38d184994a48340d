import { NAME_LABEL, type QuarksJob, quarksJobs, strategyOf } from "../../api/quarks/resources.js";
import type { Readiness } from "../../model/definition.js";
import { labelValue } from "../../model/names.js";
import { relayed } from "../../model/reasons.js";
import { invalid, ok, type Result } from "../../model/result.js";
import type { Reference } from "../../workload/inputs.js";
import type { ClientAdapter, Description } from "../contract/client-adapter.js";
import type { DefinitionDialect } from "../contract/definitions.js";
import { waysToCancel } from "../shared/cancel.js";
import { edit, inputsOf } from "../shared/describe.js";
import { definitionOf, quarksDefinitions } from "./definition/adapter.js";
import { watchesConfig } from "./definition/revision.js";
import { quarksDialect } from "./dialect.js";
import { splitVersion } from "./outputs/versions.js";
import { runOf } from "./run/inherited.js";
import { asSubdomain, jobName } from "./run/names.js";
import { writtenReferences } from "./run/references.js";
import { workOf } from "./spec.js";
import { reportedProblem } from "./status.js";

const settings = { collectorImage: "" };
const served = quarksDialect(settings);

// The operator's readers ask whether the namespace is monitored, which a user may have no right to see.
const definitions: DefinitionDialect<QuarksJob> = {
  ...quarksDefinitions(settings),
  read(object, cluster) {
    const definition = definitionOf(object, 0, cluster);
    return { ...definition, onChange: watchesConfig(object) ? definition.onChange : undefined };
  },
};

export const quarksAdapter: ClientAdapter<QuarksJob, QuarksJob> = {
  dialect: { ...served, definitions, runs: { ...served.runs, read: runOf } },
  definitions: quarksJobs,
  can: { cancel: true, suspend: false, startAfter: false, note: false },
  describe,
  start({ name }, object, { parameters }) {
    if (Object.keys(parameters).length > 0) return refuse("a QuarksJob takes no parameters");
    if (!object) return refuse(`to start QuarksJob ${name} you must be allowed to get it. Ask an administrator`);
    if (watchesConfig(object) || strategyOf(object) === "once") {
      const loss = watchesConfig(object) ? "would stop it running on changes" : "would replace its one run";
      return refuse(
        `a QuarksJob is started by setting its strategy to now, which ${loss}. To do so anyway, use kubectl`,
      );
    }
    return ok({ run: nextRunOf(object), write: edit(quarksJobs, object.metadata, { trigger: { strategy: "now" } }) });
  },
  awaitedRun(object) {
    const name = nextRunOf(object);
    const { memory, run } = object.status?.errand ?? {};
    return (memory?.pending || isDue(object)) && name !== run?.name ? name : undefined;
  },
  parametersOf: () => ({}),
  cancel: (object, run) => ok(waysToCancel(quarksJobs, object, run, run.name)),
  suspend: () => refuse("a QuarksJob cannot be suspended. Set spec.updateOnConfigChange to false instead"),
  podsOf: (object) => (object ? `${NAME_LABEL}=${labelValue(object.metadata.name)}` : NAME_LABEL),
};

function refuse(message: string): Result<never> {
  return invalid("Unsupported", message);
}

/** A run that is still queued serves the request too. */
function nextRunOf(object: QuarksJob): string {
  const { run, memory } = object.status?.errand ?? {};
  if (run && !run.state.start && !run.state.finish) return run.name;
  return jobName(object, Math.max(memory?.sequence ?? 0, run?.trigger.sequence ?? 0) + 1);
}

function describe(object: QuarksJob): Description {
  const work = workOf(object.spec);
  const { job, files = [] } = work.kind === "ok" ? work.value : {};
  const references = job ? writtenReferences(job.template.spec).map(withoutVersion) : [];
  const names = new Set(files.map(({ name, fanOut }) => `${asSubdomain(name)}${fanOut ? "-*" : ""}`));
  return {
    readiness: readinessOf(object),
    parameters: [],
    inputs: inputsOf(references, () => watchesConfig(object)),
    outputs: [...names].map((name) => ({ kind: "Secret", name })),
  };
}

/** A versioned Secret goes by its prefix, under which its producer knows it. */
function withoutVersion(reference: Reference): Reference {
  const prefix = reference.kind === "Secret" ? splitVersion(reference.name)?.prefix : undefined;
  return { ...reference, name: prefix ?? reference.name };
}

function isDue(object: QuarksJob): boolean {
  const { memory, run } = object.status?.errand ?? {};
  const { made = 0, served = 0 } = memory?.requests ?? {};
  const strategy = strategyOf(object);
  return strategy === "now" || made > served || (strategy === "once" && !run);
}

function readinessOf(object: QuarksJob): Readiness | undefined {
  const problem = reportedProblem(object);
  if (problem) return { state: "stalled", why: problem };
  const { errand, reason = "", message = "" } = object.status ?? {};
  if (errand?.memory?.pending) return { state: "reconciling", why: { reason: relayed(reason), message } };
  if (!isDue(object)) return undefined;
  const hint = "If that lasts, check that the namespace has Quarks' labels, and that an operator serves this dialect";
  return { state: "reconciling", why: { reason: "Due", message: `A run is due and has not been made yet. ${hint}` } };
}
