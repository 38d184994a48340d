/** How a run's name and annotation record the trigger that made it. */

import { ERRAND_UID_ANNOTATION, type ErrandRun, TRIGGER_ANNOTATION } from "../../api/errand/resources.js";
import { canonicalJson, isRecord, parseJson } from "../../model/json.js";
import { childName, shortHash } from "../../model/names.js";
import type { Cause, Trigger } from "../../model/run.js";
import { senderOf } from "../../model/sender.js";
import { parseTime, SECOND } from "../../model/time.js";

const TRIGGERED: readonly Cause["type"][] = ["Once", "Change", "Schedule", "After", "Rollout"];

const ASKED_WITH = [
  ...(["parameters", "sealedParameters", "key", "resume", "startAfter", "scheduledTime"] as const),
  ...(["overrideFreeze", "requestedBy", "note", "parent"] as const),
];

/** Six digits of hash, as `generateName` adds five: the chart's admission policy keeps this shape for the operator. */
export function runName(errand: string, errandUid: string, { sequence, slot = 0 }: Trigger): string {
  return childName(errand, `${sequence ?? slot / SECOND}-${shortHash(errandUid, 6)}`);
}

/** A run under another name than its trigger's, or with a field that only people set, is a request like any other. */
export function triggerOf({ metadata, spec }: ErrandRun): Trigger {
  const { [TRIGGER_ANNOTATION]: text, [ERRAND_UID_ANNOTATION]: errandUid = "" } = metadata.annotations ?? {};
  const isAsked = ASKED_WITH.some((field) => spec[field]);
  const claimed = text === undefined || isAsked ? undefined : parseTrigger(text);
  if (claimed && runName(spec.errand, errandUid, claimed) === metadata.name) return claimed;
  const { parent } = spec;
  const resuming = spec.resume ? `, to resume ${spec.resume}` : spec.backfill ? ", as a backfill" : "";
  const sender = senderOf(spec.requestedBy);
  const origin = parent
    ? `Step ${parent.step} of run ${parent.name}`
    : sender
      ? `Webhook from sender ${sender}`
      : `Asked for${spec.requestedBy ? ` by ${spec.requestedBy}` : ""}`;
  const message = `${origin}${resuming}${spec.note ? `: ${spec.note}` : ""}`;
  const at = parseTime(spec.startAfter ?? metadata.creationTimestamp) ?? 0;
  return {
    cause: { type: parent ? "Step" : "Manual", message },
    at,
    repeats: parseTime(spec.scheduledTime),
    backfill: spec.backfill || undefined,
  };
}

function parseTrigger(text: string): Trigger | undefined {
  const value = parseJson(text);
  if (!isRecord(value) || !isRecord(value.cause)) return undefined;
  const { type: claimed, message } = value.cause;
  const type = TRIGGERED.find((known) => known === claimed);
  const [at, sequence, slot] = [value.at, value.sequence, value.slot].map(wholeNumber);
  if (!type || typeof message !== "string" || at === undefined || (sequence === undefined) === (slot === undefined))
    return undefined;
  const rollouts = isRecord(value.rollouts)
    ? Object.fromEntries(Object.entries(value.rollouts).map(([label, template]) => [label, String(template)]))
    : undefined;
  return { cause: { type, message }, at, sequence, slot, catchUp: value.catchUp === true || undefined, rollouts };
}

/** Within the range of a date, with room to count on. */
function wholeNumber(value: unknown): number | undefined {
  return typeof value === "number" && Number.isInteger(value) && value >= 0 && value < 1e14 ? value : undefined;
}

/** What a repeat of a request with a key must match. Envelopes never repeat, so only their names count. */
export function requestDigestOf(spec: unknown): string {
  const { errand, key, parameters = {}, sealedParameters, resume, redo, scheduledTime } = isRecord(spec) ? spec : {};
  const sealed = Object.keys(sealedParameters ?? {}).sort();
  return shortHash(canonicalJson([errand, key, parameters, sealed, resume, scheduledTime, redo]), 12);
}
