import { canonicalJson, isRecord } from "../../model/json.js";
import { shortHash } from "../../model/names.js";

/** What a repeat of a request with a key must match. Envelopes never repeat, so only their names count. */
export function requestDigestOf(spec: unknown): string {
  const { errand, key, parameters = {}, sealedParameters, resume, redo, scheduledTime } = isRecord(spec) ? spec : {};
  const sealed = Object.keys(sealedParameters ?? {}).sort();
  return shortHash(canonicalJson([errand, key, parameters, sealed, resume, scheduledTime, redo]), 12);
}
