/** A QuarksJob as an Errand. */

import type { OwnWork } from "../../../api/quarks/frozen-work.js";
import { type QuarksJob, quarksJobs, strategyOf } from "../../../api/quarks/resources.js";
import type { CheckContext } from "../../../check/manifest-kind.js";
import { watchesConfig } from "../../../dialects/quarks/definition/revision.js";
import { splitVersion } from "../../../dialects/quarks/outputs/versions.js";
import { asSubdomain } from "../../../dialects/quarks/run/names.js";
import { withSecretNames, writtenReferences } from "../../../dialects/quarks/run/references.js";
import { workOf } from "../../../dialects/quarks/spec.js";
import { isA, type PodSpec } from "../../../kube/objects.js";
import { fieldError, invalid, ok, type Result } from "../../../model/result.js";
import { type Conversion, type ConvertedTriggers, NO_LIMIT } from "../converter.js";
import { fromSeconds, mapContainers, mapTexts, retryLikeJob, withoutRestarts } from "../shared.js";

const OLD_FOLDER = /\/mnt\/quarks(?![\w.-])/g;
const NEW_FOLDER = "/errand/output";
const MAX_VERSIONS = 100;
const DEFAULT_BACKOFF_LIMIT = 6;

export function convertQuarksJob(object: QuarksJob, context: CheckContext): Result<Conversion> {
  const read = workOf(object.spec);
  if (read.kind === "invalid") return read;
  const notes: string[] = [];
  const triggers = triggersOf(object, notes);
  const { job, files } = read.value;
  const template = { ...job.template, spec: withPlainNames(job.template.spec, object, context, notes) };
  const own = { ...read.value, job: { ...job, template } };
  if (files.length === 0 && JSON.stringify(template).search(OLD_FOLDER) >= 0) {
    notes.push("/mnt/quarks is no longer mounted. If the task writes there, add an emptyDir");
  }
  const work =
    files.length > 0
      ? withOutputs(own, notes)
      : ok({ jobTemplate: { spec: own.job }, timeouts: { pending: NO_LIMIT } });
  if (work.kind === "invalid") return work;
  return ok({ spec: { triggers, ...work.value }, baseline: strategyOf(object) === "done", notes });
}

function triggersOf(object: QuarksJob, notes: string[]): ConvertedTriggers | undefined {
  const strategy = strategyOf(object);
  if (strategy === "now") notes.push('Nothing takes the place of strategy now. Start it with "errand run"');
  if (strategy === "done") notes.push("The QuarksJob has had its first run, so this Errand is marked as having run");
  if (!watchesConfig(object)) return strategy === "once" || strategy === "done" ? { once: {} } : undefined;
  notes.push(
    "An edit of the template now starts a run too, and a change to a key that it does not read no longer does",
  );
  return { onChange: { debounce: "10s" } };
}

/** An Errand keeps the latest version of an output under the bare name, and reads exactly the name that it is given. */
function withPlainNames(pod: PodSpec, { metadata }: QuarksJob, { objects }: CheckContext, notes: string[]): PodSpec {
  const produced = objects
    .filter((object) => isA(quarksJobs, object) && object.metadata.namespace === metadata.namespace)
    .flatMap((object) => {
      const work = isA(quarksJobs, object) ? workOf(object.spec) : undefined;
      return work?.kind === "ok" ? work.value.files.filter(({ versioned }) => versioned) : [];
    })
    .map(({ name }) => asSubdomain(name));
  const names = new Map<string, string>();
  for (const { kind, name } of writtenReferences(pod)) {
    const prefix = kind === "Secret" ? splitVersion(name)?.prefix : undefined;
    if (prefix === undefined) continue;
    if (produced.includes(prefix)) names.set(name, prefix);
    notes.push(
      names.has(name)
        ? `Secret ${name} is now read as ${prefix}, which its converted producer keeps at the latest version`
        : `Secret ${name} is no longer replaced by its latest version. Once an Errand writes it, read ${prefix}`,
    );
  }
  return withSecretNames(pod, names);
}

/** Outputs are collected from pods, so the Job's retries become the Errand's. */
function withOutputs({ job, files, writeOnFailure }: OwnWork, notes: string[]): Result<object> {
  const fanOut = files.find((file) => file.fanOut);
  if (fanOut)
    return refuse(`${fanOut.file} fans out to Secrets that only a run can name. Make it write one file for each`);
  const shared = files.find(({ file }, position) => files.findIndex((other) => other.file === file) !== position);
  if (shared)
    return refuse(`two containers write ${shared.file}, and an Errand's containers share one folder. Rename one file`);
  const {
    template,
    backoffLimit = DEFAULT_BACKOFF_LIMIT,
    activeDeadlineSeconds,
    ttlSecondsAfterFinished,
    ...rest
  } = job;
  if (Object.keys(rest).length > 0)
    notes.push(`Not carried over, since outputs need a pod template: ${Object.keys(rest).join(", ")}`);
  notes.push(
    `Output files now go in ${NEW_FOLDER}, not /mnt/quarks. Commands, arguments and variables are changed; scripts in images and ConfigMaps are not`,
    "An output Secret that exists is written only once it has the annotation errand.dev/writable-by, with this Errand's name",
  );
  if (files.some(({ versioned }) => versioned))
    notes.push(`The newest ${MAX_VERSIONS} versions are kept, without Quarks' version labels`);
  const pod = mapContainers(template.spec, (container) =>
    mapTexts(container, (text) => text.replace(OLD_FOLDER, NEW_FOLDER)),
  );
  return ok({
    template: { ...template, spec: withoutRestarts(pod, notes) },
    retry: retryLikeJob(backoffLimit, notes),
    timeouts: { pending: NO_LIMIT, run: fromSeconds(activeDeadlineSeconds) },
    history: { ttl: fromSeconds(ttlSecondsAfterFinished) },
    outputs: files.map(({ name, file, versioned, labels, annotations }) => ({
      secret: asSubdomain(name),
      file,
      when: writeOnFailure ? "Always" : undefined,
      versions: versioned ? MAX_VERSIONS : undefined,
      labels,
      annotations: Object.keys(annotations).length > 0 ? annotations : undefined,
    })),
  });
}

function refuse(problem: string): Result<never> {
  return invalid("CannotConvert", fieldError("spec.output.outputMap", problem));
}
