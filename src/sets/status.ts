/** How an ErrandSet and each of its members stand. */
import type { SetException, SetStatus, SetTally } from "../api/errand/errand-set.js";
import { type Errand, type ErrandSet, SET_SUSPENDED_ANNOTATION } from "../api/errand/resources.js";
import { conditionIn, conditionsOf } from "../errand/conditions.js";
import { own } from "../model/json.js";
import { type Reason, truncate } from "../model/result.js";
import { earliest, type Instant, parseTime } from "../model/time.js";
import { awaitsRecord, hasTemplate, isMember, matches, type SetTarget } from "./member.js";

const MAX_NAMED = 10;
const MAX_MESSAGE_LENGTH = 500;
const WORST_FIRST: readonly SetException["state"][] = ["Conflict", "Stalled", "Pending", "Failing", "Suspended"];

interface ObservedTarget extends SetTarget {
  /** Why the API server refused the last write there. */
  readonly refusal?: string;
}

type MemberState = SetException | (Omit<SetException, "state"> & { readonly state: "Ready" });

/** Undefined where the set has no member and wants none. */
function stateIn(set: ErrandSet, target: ObservedTarget, now: Instant): MemberState | undefined {
  const { namespace, errand, refusal } = target;
  const is = (
    state: MemberState["state"],
    { reason, message }: Reason | Omit<SetException, "namespace" | "state">,
  ) => ({
    namespace: namespace.metadata.name,
    state,
    reason,
    message: truncate(message, MAX_MESSAGE_LENGTH),
  });
  const member = errand && isMember(errand, set) ? errand : undefined;
  const isWanted = matches(set, namespace);
  if (namespace.metadata.deletionTimestamp || !(isWanted || member)) return undefined;
  if (errand && !member) return is("Conflict", CONFLICT);
  if (refusal) return is("Stalled", { reason: "MemberRefused", message: `Cannot write the member: ${refusal}` });
  if (!member || member.metadata.deletionTimestamp) return is("Pending", UNWRITTEN);
  if (!isWanted) return member.spec.triggers.suspend ? is("Suspended", UNSELECTED) : is("Pending", UNWRITTEN);
  if (!hasTemplate(member, set)) return is("Pending", UNWRITTEN);

  const [ready, stalled, overdue] = ["Ready", "Stalled", "Overdue"].map((type) => conditionIn(member, type));
  if (!ready || member.status?.observedGeneration !== member.metadata.generation) return is("Pending", UNWRITTEN);
  if (stalled?.status === "True") return is("Stalled", stalled);
  if (ready.status !== "True") return is("Pending", ready);
  if (isSuspended(member, now)) return is("Suspended", whySuspended(member));
  if (overdue?.status === "True") return is("Failing", overdue);
  const lastRun = member.status?.lastRun;
  if (lastRun?.phase !== "Failed") return is("Ready", ready);
  return is("Failing", { reason: lastRun.reason ?? "Failed", message: `Run ${lastRun.name} failed` });
}

const UNWRITTEN: Reason = { reason: "MembersPending", message: "Its member is being written" };
const UNSELECTED: Reason = { reason: "Suspended", message: "The namespace no longer matches. Its member is kept" };
const CONFLICT: Reason = {
  reason: "MemberConflict",
  message: "An Errand that is not the set's has the name. Delete it, or take the namespace out of the selector",
};

function resumesAt({ spec }: Errand): Instant {
  return parseTime(spec.triggers.suspendUntil) ?? 0;
}

function isSuspended(member: Errand, now: Instant): boolean {
  return member.spec.triggers.suspend || now < resumesAt(member);
}

function whySuspended({ metadata, spec: { triggers } }: Errand): Reason {
  const by = metadata.annotations?.[SET_SUSPENDED_ANNOTATION]
    ? "The set's template suspends it"
    : "Someone suspended it";
  return { reason: "Suspended", message: triggers.suspend ? by : `It is suspended until ${triggers.suspendUntil}` };
}

/** When time alone changes the status. */
export function nextChange(targets: readonly SetTarget[], now: Instant): Instant | undefined {
  return earliest(targets.flatMap(({ errand }) => (errand && resumesAt(errand) > now ? resumesAt(errand) : [])));
}

/** `targets` are those that `install` serves. What other installs have said of this generation stays. */
export function renderSet(
  set: ErrandSet,
  install: string,
  targets: readonly ObservedTarget[],
  now: Instant,
): SetStatus {
  const { generation = 0 } = set.metadata;
  const stored = set.status?.observedGeneration === generation ? (set.status.installs ?? []) : [];
  const ours = { name: install, ...tallyOf(targets.flatMap((target) => stateIn(set, target, now) ?? [])) };
  const installs = [...stored.filter(({ name }) => name !== install), ours].sort((a, b) => (a.name < b.name ? -1 : 1));
  const total = sum(installs);
  const { state, why } = verdictOn(total);
  const condition = conditionsOf(set, now);
  const inState = (type: typeof state) =>
    condition(type, state === type, state === type ? why : { ...why, message: "" });
  return {
    observedGeneration: generation,
    conditions: [condition("Ready", state === "Ready", why), inState("Reconciling"), inState("Stalled")],
    ...total,
    installs,
  };
}

/** `status.createdIn` with this install's new members. Only a namespace that is gone is forgotten. */
export function recordMembers(
  set: ErrandSet,
  install: string,
  targets: readonly SetTarget[],
  namespaceUids: ReadonlySet<string>,
): SetStatus["createdIn"] {
  const kept = own(set.status?.createdIn, install)?.filter((uid) => namespaceUids.has(uid)) ?? [];
  const added = targets.filter((target) => awaitsRecord(set, target)).map(({ namespace }) => namespace.metadata.uid);
  return { ...set.status?.createdIn, [install]: [...kept, ...added] };
}

function tallyOf(members: readonly MemberState[]): SetTally {
  const count = (...states: MemberState["state"][]): number =>
    members.filter(({ state }) => states.includes(state)).length;
  return {
    namespaces: members.length,
    ready: count("Ready"),
    pending: count("Pending"),
    failing: count("Stalled", "Failing"),
    suspended: count("Suspended"),
    conflicts: count("Conflict"),
    exceptions: worstOf(members.filter((member) => member.state !== "Ready")),
  };
}

function sum(tallies: readonly SetTally[]): SetTally {
  const total = (field: Exclude<keyof SetTally, "exceptions">): number =>
    tallies.reduce((all, it) => all + it[field], 0);
  return {
    namespaces: total("namespaces"),
    ready: total("ready"),
    pending: total("pending"),
    failing: total("failing"),
    suspended: total("suspended"),
    conflicts: total("conflicts"),
    exceptions: worstOf(tallies.flatMap(({ exceptions }) => exceptions)),
  };
}

function worstOf(exceptions: readonly SetException[]): SetException[] {
  const rank = ({ state }: SetException): number => WORST_FIRST.indexOf(state);
  return exceptions.toSorted((a, b) => rank(a) - rank(b) || (a.namespace < b.namespace ? -1 : 1)).slice(0, MAX_NAMED);
}

/** As for one Errand, a failed nightly run blocks no deploy. */
function verdictOn(total: SetTally): { state: "Ready" | "Reconciling" | "Stalled"; why: Reason } {
  const [worst] = total.exceptions;
  if (total.namespaces === 0)
    return { state: "Ready", why: { reason: "NoNamespaces", message: "No served namespace matches the selector" } };
  const { ready, pending, failing, suspended, conflicts } = total;
  const counts = Object.entries({ ready, pending, failing, suspended, "in conflict": conflicts })
    .flatMap(([state, count]) => (count > 0 ? `${count} ${state}` : []))
    .join(", ");
  const message = worst ? `${counts}. In ${worst.namespace}: ${worst.message}` : counts;
  if (worst?.state === "Conflict") return { state: "Stalled", why: { reason: "MemberConflict", message } };
  if (worst?.state === "Stalled") return { state: "Stalled", why: { reason: "MemberStalled", message } };
  if (worst?.state === "Pending") return { state: "Reconciling", why: { reason: "MembersPending", message } };
  return { state: "Ready", why: { reason: "MembersReady", message } };
}
