/** Parameters of type `secret`. A value is in its envelope and, while its run lasts, in one Secret. */

import type { ErrandWork } from "../../../api/errand/frozen-work.js";
import { ERRAND_LABEL, type ErrandRun } from "../../../api/errand/resources.js";
import type { ErrandSpec, ParameterSpec } from "../../../api/errand/spec.js";
import type { ConfigName } from "../../../dialects/contract/client-adapter.js";
import type { SealedSecret } from "../../../dialects/contract/runs.js";
import { controlledBy, type EnvVar, secrets } from "../../../kube/objects.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import { formatDuration } from "../../../model/duration.js";
import { partsOf } from "../../../model/envelope.js";
import { own } from "../../../model/json.js";
import { childName, labelValue, shortHash } from "../../../model/names.js";
import { ok, type Reason } from "../../../model/result.js";
import type { Run } from "../../../model/run.js";
import { MINUTE, parseTime } from "../../../model/time.js";
import { create } from "../../../model/write.js";
import { resolveParameters } from "./resolve.js";

export function isSecret({ type }: Pick<ParameterSpec, "type">): boolean {
  return type === "secret";
}

export function exposedSecret({ spec }: ErrandRun, { parameters = [] }: ErrandSpec): Reason | undefined {
  const exposed = parameters.filter(isSecret).find(({ name }) => own(spec.parameters, name));
  if (!exposed) return undefined;
  const message = `parameter ${exposed.name} is secret, but its value is in spec.parameters. It is exposed and must be rotated. Delete this run, and use errand run, which seals it`;
  return { reason: "SecretExposed", message };
}

/** How far from its run's creation an envelope may have been sealed. */
export const SEALED_WITHIN_MS = 10 * MINUTE;

/** What shows, without opening them, that the envelopes may be copies. Ask before the run is given any status. */
export function envelopeProblem({ metadata, spec, status }: ErrandRun): Reason | undefined {
  // It has passed here before, or release 1 queued it. A child's are the operator's own, and its parent vouches for it.
  if (status?.phase || spec.parent) return undefined;
  const createdAt = parseTime(metadata.creationTimestamp) ?? 0;
  for (const [name, envelope] of Object.entries(spec.sealedParameters ?? {})) {
    const unreadable = (why: string): Reason => ({
      reason: "ParameterUnreadable",
      message: `parameter ${name} ${why}`,
    });
    const { sealedAt } = partsOf(envelope);
    if (sealedAt === undefined)
      return unreadable("was sealed by a client of release 1. Upgrade the client, and ask for a new run");
    if (!spec.requestedBy)
      return {
        reason: "RequesterUnknown",
        message: "A run with a secret parameter needs spec.requestedBy. Use errand run, which fills it in",
      };
    if (Math.abs(createdAt - sealedAt) > SEALED_WITHIN_MS)
      return unreadable(
        `was not sealed within ${formatDuration(SEALED_WITHIN_MS)} of the run's creation. Ask for a new run`,
      );
  }
  return undefined;
}

export function sealingProblem({ spec }: ErrandRun, declared: readonly ParameterSpec[]): Reason | undefined {
  const given = Object.keys(spec.sealedParameters ?? {});
  const missing = declared.find(({ name, required }) => required && !given.includes(name));
  const reason = "InvalidParameter";
  if (missing) return { reason, message: `parameter ${missing.name} is required; give it a value` };
  const isKnown = given.every((name) => declared.some((each) => each.name === name));
  return isKnown ? undefined : { reason, message: "spec.sealedParameters has a name that is no secret parameter" };
}

function secretName({ metadata }: ErrandRun): string {
  return childName(metadata.name, `${shortHash(metadata.uid)}-parameters`);
}

export function secretEnv(object: ErrandRun, { secrets = [] }: ErrandWork): EnvVar[] {
  return secrets.map(({ name }) =>
    own(object.spec.sealedParameters, name) === undefined
      ? { name, value: "" }
      : { name, valueFrom: { secretKeyRef: { name: secretName(object), key: name } } },
  );
}

export function sealedSecretOf(object: ErrandRun, work: ErrandWork): SealedSecret | undefined {
  const { sealedParameters, errand } = object.spec;
  if (!sealedParameters) return undefined;
  const { namespace, name: run } = object.metadata;
  const values = Object.entries(sealedParameters).map(
    ([name, envelope]) =>
      [
        name,
        { envelope, binding: { namespace, definitionUid: work.errandUid, run, name, request: object.spec } },
      ] as const,
  );
  return {
    values: Object.fromEntries(values),
    secretOf(opened) {
      const checked = resolveParameters(work.secrets ?? [], opened);
      if (checked.kind === "invalid") return checked;
      const labels = { [ERRAND_LABEL]: labelValue(errand) };
      const metadata = { namespace, name: secretName(object), labels, ownerReferences: [controlledBy(object)] };
      const data = Object.entries(opened).map(([name, value]) => [name, Buffer.from(value).toString("base64")]);
      const { apiVersion, kind } = secrets;
      return ok(create(secrets, { apiVersion, kind, metadata, immutable: true, data: Object.fromEntries(data) }));
    },
  };
}

export function spentSecret(object: ErrandRun, { state }: Run, cluster: ClusterReader): ConfigName[] {
  if (!state.finish || !object.spec.sealedParameters) return [];
  const name = secretName(object);
  return cluster.exists(secrets, { namespace: object.metadata.namespace, name }) ? [{ kind: "Secret", name }] : [];
}
