/** The ErrandRun for a request. */

import { type Errand, type ErrandRun, errandRuns, FROM_FILE_ANNOTATION } from "../../api/errand/resources.js";
import type { ErrandRunSpec } from "../../api/errand/run-spec.js";
import type { Start, StartRequest, Values } from "../../dialects/contract/client-adapter.js";
import { keyDigest } from "../../engine/triggers/request-keys.js";
import type { Address } from "../../kube/objects.js";
import { childName } from "../../model/names.js";
import { invalid, ok, type Result } from "../../model/result.js";
import { formatOptional, type Instant } from "../../model/time.js";
import { create, type Write } from "../../model/write.js";
import { resolveParameters } from "../run/parameters/resolve.js";
import { isSecret } from "../run/parameters/secret.js";
import { historyOf } from "../run/resume/later-runs.js";
import { stepsToRedo } from "../run/resume/redo.js";
import { resumable } from "../run/resume/resumable.js";
import { resumerOf } from "../run/resume/resumed-by.js";
import { readRun, scheduledTimeOf } from "../run/status.js";

type ErrandStartRequest = StartRequest<ErrandRun>;

export function startRun(
  { namespace, name: errand }: Address,
  definition: Errand | undefined,
  request: ErrandStartRequest,
): Result<Start> {
  const { earlier, resume, key, backfill, note, requestedBy } = request;
  if (!definition && Object.keys(request.parameters).length > 0)
    return invalid(
      "Forbidden",
      `you may not read Errand ${errand}, so a secret parameter could not be told from others. Nothing was sent. Ask for the verb get on it`,
    );
  const declared = definition?.spec.parameters ?? [];
  const resumes = earlier && resume ? resumable(earlier.metadata.name, earlier, definition) : undefined;
  if (resumes?.kind === "invalid") return resumes;
  const run = childName(errand, key === undefined ? request.suffix : `k${keyDigest(key).slice(0, 12)}`);
  const redo = request.redo && [...new Set(request.redo)];
  // A request that is repeated with its key is not refused for what its own run has done.
  if (resumes && definition && resumerOf(resumes.value.object)?.name !== run) {
    const checked = stepsToRedo(resumes.value.run, definition, historyOf(definition, [resumes.value.run]), redo);
    if (checked.kind === "invalid") return checked;
  }
  // A run that resumes another has that run's parameters, but for the secret ones.
  const resolved = definition && resolveParameters(resumes ? declared.filter(isSecret) : declared, request.parameters);
  if (resolved?.kind === "invalid") return resolved;
  const given = Object.entries(request.parameters).map(
    ([name, typed]) => [name, resolved?.value.values[name] ?? typed] as const,
  );
  const isSecretName = (name: string): boolean => declared.some((each) => each.name === name && isSecret(each));
  const plain = given.filter(([name]) => !isSecretName(name));
  const secrets = given.filter(([name, value]) => isSecretName(name) && value !== "");

  const spec: ErrandRunSpec = {
    errand,
    parameters: plain.length > 0 ? Object.fromEntries(plain) : undefined,
    resume: resumes && earlier?.metadata.name,
    redo,
    scheduledTime:
      formatOptional(backfill ?? request.repeats) ??
      (earlier && !resumes ? scheduledTimeOf(readRun(earlier)) : undefined),
    backfill: backfill === undefined ? undefined : true,
    overrideFreeze: request.overrideFreeze || undefined,
    startAfter: formatOptional(request.startAfter),
    ...{ key, requestedBy, note, cancel: false },
  };
  const { apiVersion, kind } = errandRuns;
  const annotations = request.fromFile === undefined ? undefined : { [FROM_FILE_ANNOTATION]: request.fromFile };
  const metadata = { namespace, name: run, annotations };
  const writeOf = (sealedParameters?: Values): Write =>
    create(errandRuns, { apiVersion, kind, metadata, spec: { ...spec, sealedParameters } });
  if (!definition || secrets.length === 0) return ok({ run, write: writeOf() });

  const sealed = async (now: Instant): Promise<Result<Write>> => {
    const publicKey = definition.status?.publicKey;
    if (!publicKey)
      return invalid(
        "NoKey",
        `no operator has given ${errand} a key to seal secret parameters to. Check that one is running`,
      );
    const { sealParameter } = await import("../../model/sealed-parameter.js");
    const binding = { namespace, definitionUid: definition.metadata.uid, run, request: spec };
    const envelopes = secrets.map(async ([name, value]) => [
      name,
      await sealParameter(value, publicKey, { ...binding, name }, now),
    ]);
    return ok(writeOf(Object.fromEntries(await Promise.all(envelopes))));
  };
  return ok({ run, write: writeOf(), sealed });
}
