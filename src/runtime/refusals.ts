import { type ApiError, hasStatus } from "../kube/errors.js";
import type { KubeObject, Resource } from "../kube/objects.js";
import type { Reason } from "../model/result.js";

/** What is wrong with a manifest, by field, without the name that we gave it. */
export function faultsOf({ causes, message }: ApiError): string {
  const faults = causes.flatMap(({ field, message }) => (field && message ? `${field}: ${message}` : []));
  return faults.length > 0
    ? faults.join("; ")
    : message.replace(/^\w+ in version "\w+" cannot be handled as a \w+: /, "");
}

export function isInvalid(error: unknown): error is ApiError {
  return hasStatus(error, 400, 413, 422) || isTooLargeToStore(error);
}

/** The API server passes etcd's refusal on as an error of its own. */
function isTooLargeToStore(error: unknown): boolean {
  return (
    hasStatus(error, 500) &&
    /^(etcdserver: request is too large|rpc error: code = ResourceExhausted desc = .* larger than max)|: the request is too large$/.test(
      error.message,
    )
  );
}

/** By admission or RBAC, either of which can relent. */
export function isDenied(error: unknown): error is ApiError {
  return hasStatus(error, 403) || (isInvalid(error) && !isMalformed(error));
}

/** Invalid in itself, and so for as long as it is not edited. What an admission webhook or policy denies is not. */
export function isMalformed(error: unknown): error is ApiError {
  // They choose their own status, so the API server's prefix to their words is all that marks them.
  return isInvalid(error) && !/^admission webhook "|(^| is forbidden: )ValidatingAdmissionPolicy '/.test(error.message);
}

export function namespaceIsTerminating(error: unknown): boolean {
  return hasStatus(error, 403) && error.causes.some(({ reason }) => reason === "NamespaceTerminating");
}

export function nameTaken({ kind, metadata }: KubeObject): Reason & { final: boolean } {
  const message = `${kind} ${metadata.name} already exists and belongs to something else`;
  return { reason: "NameTaken", message, final: !metadata.deletionTimestamp };
}

/** Why a create failed. Throws `error` again if the API server did not say no, so that the object may exist. */
export function refusalOf({ kind }: Resource, error: unknown): Reason & { final: boolean } {
  if (isMalformed(error))
    return { reason: "InvalidTemplate", message: `The ${kind} is not valid: ${faultsOf(error)}`, final: true };
  // A quota, a missing service account, a policy or a webhook can all relent.
  if (isInvalid(error) || hasStatus(error, 403, 500))
    return { reason: "CreateRefused", message: `Cannot create the ${kind}: ${error.message}`, final: false };
  throw error;
}
