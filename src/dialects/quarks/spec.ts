/** Reads the parts of a QuarksJob's spec that the API server does not check. */

import type { JobSpecWithPod, OutputFile, OwnWork } from "../../api/quarks/frozen-work.js";
import { CONTAINER_LABEL, type QuarksJobSpec, REMOTE_ID_LABEL } from "../../api/quarks/resources.js";
import type { Container } from "../../kube/objects.js";
import { isRecord } from "../../model/json.js";
import { type FieldError, fieldError, invalid, ok, type Result } from "../../model/result.js";
import { podTemplateProblem } from "../../workload/pod-shape.js";
import { asLabel } from "./run/names.js";

class Mistake extends Error {
  constructor(readonly error: FieldError) {
    super(error.message);
  }
}

export function workOf(spec: QuarksJobSpec | undefined): Result<OwnWork> {
  try {
    const job = record(record(spec?.template, "spec.template").spec, "spec.template.spec");
    assertJob(job);
    const files = job.template.spec.containers.flatMap(filesIn(spec?.output));
    return ok({ kind: "own", job, files, writeOnFailure: spec?.output?.writeOnFailure === true });
  } catch (thrown) {
    if (thrown instanceof Mistake) return invalid("InvalidSpec", thrown.error);
    throw thrown;
  }
}

function assertJob(job: { template?: unknown }): asserts job is JobSpecWithPod {
  const path = "spec.template.spec.template";
  const pod = record(job.template, path);
  const problem = podTemplateProblem(pod, path);
  if (problem) throw new Mistake(problem);
}

/** Entries that name no container of the pod are ignored. */
function filesIn(output: QuarksJobSpec["output"]): (container: Container) => OutputFile[] {
  const outputMap = new Map(Object.entries(record(output?.outputMap, "spec.output.outputMap")));
  const shared = strings(output?.secretLabels, "spec.output.secretLabels");
  return (container) => {
    if (!container.name)
      throw new Mistake(fieldError("spec.template.spec.template.spec.containers", "give each container a name"));
    const parent = `spec.output.outputMap.${container.name}`;
    return Object.entries(record(outputMap.get(container.name), parent)).map(([file, entry]) => {
      const path = `${parent}[${JSON.stringify(file)}]`;
      const options = record(entry, path);
      const labels = Object.entries({ ...shared, ...strings(options.secretLabels, `${path}.secretLabels`) });
      return {
        container: container.name,
        file: file.replace(/^(\.?\/)+/, ""),
        name: text(options.name, `${path}.name`),
        versioned: flag(options.versioned, `${path}.versioned`),
        fanOut: options.persistencemethod === "fan-out",
        labels: { ...Object.fromEntries(labels.map(([key, value]) => [key, asLabel(value)])), ...labelsOf(container) },
        annotations: strings(options.secretAnnotations, `${path}.secretAnnotations`),
      };
    });
  };
}

function labelsOf({ name, env }: Container): Record<string, string> {
  const remoteId = env?.find((variable) => variable.name === "REMOTE_ID");
  return { [CONTAINER_LABEL]: asLabel(name), ...(remoteId && { [REMOTE_ID_LABEL]: remoteId.value ?? "" }) };
}

// Null and absent read as the empty value, as they do in Go.

function record(value: unknown, path: string): Record<string, unknown> {
  const given = value ?? {};
  if (isRecord(given)) return given;
  throw new Mistake(fieldError(path, "must be an object", " "));
}

function text(value: unknown, path: string): string {
  const given = value ?? "";
  if (typeof given === "string") return given;
  throw new Mistake(fieldError(path, "must be a string; put it in quotes", " "));
}

function flag(value: unknown, path: string): boolean {
  const given = value ?? false;
  if (typeof given === "boolean") return given;
  throw new Mistake(fieldError(path, "must be true or false, without quotes", " "));
}

function strings(value: unknown, path: string): Record<string, string> {
  return Object.fromEntries(Object.entries(record(value, path)).map(([key, it]) => [key, text(it, `${path}.${key}`)]));
}
