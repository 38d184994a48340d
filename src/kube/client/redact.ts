/**
 * The refusal of a request that showed secret data to admission. A webhook or a policy writes its own message, reason and
 * causes, and can quote the data in any encoding. So nothing is filtered out: the error is built anew from words of ours.
 */
import { STATUS_CODES } from "node:http";
import { ApiError, type StatusCause } from "../errors.js";

/** The API server writes these openings, with the name that the cluster's administrator chose. */
const DENIERS = [
  /^(admission webhook "[-.a-z0-9]+") denied the request/,
  /^\w+ "[^"]*" is forbidden: (ValidatingAdmissionPolicy '[-.a-z0-9]+')/,
];

const EXPLANATIONS: readonly (readonly [RegExp, string])[] = [
  [/^Internal error occurred: failed calling webhook /, "an admission webhook did not answer"],
  [/^\w+ "[^"]*" is forbidden: exceeded quota: ([-.a-z0-9]+)/, "exceeded quota $1"],
  [/^\w+ in version "\w+" cannot be handled as a \w+: strict decoding error: (unknown field "[\w.]+")/, "$1"],
  [/ is forbidden: User "[^"]*" cannot /, "RBAC does not allow it"],
  [/ because it is being terminated$/, "the namespace is being terminated"],
  [/^etcdserver: request is too large|^rpc error: code = ResourceExhausted/, "the request is too large"],
];

const REASONS = ["AlreadyExists", "BadRequest", "Conflict", "Forbidden", "Invalid", "NotFound"];
const CAUSES = [
  "FieldValueForbidden",
  "FieldValueInvalid",
  "FieldValueRequired",
  "FieldValueTooLong",
  "NamespaceTerminating",
];
/** Each comes before those that it begins with. The keys are the ones that a Secret's type can demand. */
const FIELDS = [
  ...["tls.crt", "tls.key", "username", "password", "ssh-privatekey", ".dockercfg", ".dockerconfigjson"].map(
    (key) => `data[${key}]`,
  ),
  ...["namespace", "name", "labels", "annotations"].map((field) => `metadata.${field}`),
  "data",
  "binaryData",
  "type",
  "immutable",
];

/** `what` is the request, as in "create Secret db". */
export function redacted({ status, reason, message, causes }: ApiError, what: string): ApiError {
  const denier = DENIERS.map((opening) => opening.exec(message)?.[1]).find(Boolean);
  const known = denier ? [] : causes.flatMap(knownCause);
  const knownReason = REASONS.find((each) => each === reason);
  const request = `the request to ${what} with status ${status} (${knownReason ?? STATUS_CODES[status] ?? "unknown"})`;
  const [explained] = EXPLANATIONS.flatMap(
    ([pattern, words]) => pattern.exec(message)?.[0].replace(pattern, words) ?? [],
  );
  const explanation =
    explained ?? known.flatMap(({ field, reason }) => (field ? `${field} (${reason})` : [])).join(", ");
  return new ApiError(status, {
    reason: knownReason,
    details: { causes: known },
    message: denier
      ? `${denier} denied ${request}; its message is withheld, as it may quote a value`
      : `the API server refused ${request}${explanation && `: ${explanation}`}`,
  });
}

function knownCause(cause: StatusCause): StatusCause[] {
  const reason = CAUSES.find((each) => each === cause.reason);
  return reason ? [{ reason, field: FIELDS.find((each) => cause.field?.startsWith(each)) }] : [];
}
