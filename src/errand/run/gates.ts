import type { Errand } from "../../api/errand/resources.js";
import { requestKeyGate } from "../../engine/triggers/request-keys.js";
import type { Gate } from "../../model/plan.js";
import type { Results, Run } from "../../model/run.js";
import { senderOf } from "../../model/sender.js";
import { locksOf } from "./locks.js";

const WHEN_FULL = { Queue: "wait", Skip: "skip", Replace: "replace", Allow: "wait" } as const;

/** Gates go by name, so that a re-created Errand still waits for its predecessor's pods. */
export function gatesOf(
  { metadata: { name }, spec }: Errand,
  { trigger, key, requestedBy, parent }: Pick<Run, "trigger" | "key" | "requestedBy" | "parent">,
  parameters: Results | undefined,
): Gate[] {
  const { policy, limit, maxQueued } = spec.concurrency;
  const named = locksOf(spec, parameters);
  // A run whose locks have no names is refused before it comes to its gates.
  const locks = named.kind === "ok" ? named.value : [];
  // What `once`, `onChange` and `after` ask for stays due until it has run, so skipping it would only lose time.
  const owed = trigger.sequence !== undefined;
  // A sender has been told that its run is stored, and will not send it again. The server bounds how many there are.
  const isPromised = owed || senderOf(requestedBy) !== undefined;
  const alwaysQueues = trigger.backfill || parent !== undefined;
  const own: Gate = {
    key: `errand/${name}`,
    label: policy === "Allow" ? `errand ${name}` : `errand ${name} (concurrency limit ${limit})`,
    reason: "ConcurrencyLimit",
    limit: policy === "Allow" ? Number.POSITIVE_INFINITY : limit,
    whenFull: alwaysQueues || (isPromised && policy === "Skip") ? "wait" : WHEN_FULL[policy],
    maxWaiting: alwaysQueues || isPromised || policy === "Replace" ? undefined : maxQueued,
    reasonBehindWaiters: trigger.slot === undefined ? undefined : "QueueFull",
    keepsPlace: owed,
  };
  const schedule: Gate = {
    key: `schedule/${name}`,
    label: `the schedule of errand ${name}`,
    reason: "ConcurrencyLimit",
    limit: Number.POSITIVE_INFINITY,
    whenFull: "wait",
    // Under Replace the newest slot is the one to keep.
    maxWaiting: trigger.catchUp || policy === "Replace" ? undefined : 1,
    keepsNewest: policy === "Replace",
  };
  const lock = (lock: string): Gate => ({
    key: `lock/${lock}`,
    label: `lock ${lock}`,
    reason: "WaitingForLock",
    limit: 1,
    whenFull: "wait",
  });
  const sole = key ? [requestKeyGate(name, key)] : [];
  return [own, ...(trigger.slot === undefined ? [] : [schedule]), ...locks.map(lock), ...sole];
}
