/** What a definition's upstreams mean for it. The engine's own functions decide that, from stored state. */

import type { DefinitionDialect } from "../dialects/contract/definitions.js";
import { chainsOf, heldBy, type Influence } from "../engine/triggers/chain.js";
import { influenceOf, runsUnderWay } from "../engine/triggers/readiness.js";
import { resultOf } from "../engine/triggers/result.js";
import { definitionFactsOf, upstreamsOf } from "../facts/definition-facts.js";
import type { KubeObject } from "../kube/objects.js";
import type { ClusterReader } from "../model/cluster-reader.js";
import { own } from "../model/json.js";
import { isActive } from "../model/run.js";
import { type Facts, stateOf, whyStalled, whyWaiting } from "./definitions.js";
import type { WaitProgress } from "./types.js";

export interface Upstreams {
  /** Those that it waits for directly. */
  readonly direct: readonly Facts[];
  /** Why a run may still follow with nobody's help: an ancestor is at work, or its own status is behind. */
  readonly pending?: string;
  /** Its triggers start nothing until an ancestor has succeeded. */
  readonly isHeld?: boolean;
  /** Why the chain has stopped short of it, and will not go on until someone acts. */
  readonly broken?: string;
}

export const NO_UPSTREAMS: Upstreams = { direct: [] };

interface Member {
  readonly facts: Facts;
  readonly upstreams: readonly string[];
  readonly influence: Influence;
  /** It has a run under way, or a status that lags, so a hold by its own upstreams does not stop it. */
  readonly isUnstoppable: boolean;
}

type FactsOf = (object: KubeObject) => Facts;

export function upstreamsFor(facts: Facts, factsOf: FactsOf, cluster: ClusterReader): Upstreams {
  const dialect = facts.adapter.dialect.definitions;
  if (!dialect || upstreamsOf(dialect, facts.object, cluster).length === 0) return NO_UPSTREAMS;
  const self = memberOf(dialect, facts, cluster);
  const members = withAncestors(self, (name) => {
    const object = cluster.get(dialect.resource, { namespace: facts.object.metadata.namespace, name });
    return object && memberOf(dialect, factsOf(object), cluster);
  });
  const chains = chainsOf(new Map([...members].map(([name, { upstreams }]) => [name, upstreams])));
  const holdOn = chains.holdsIn(nameOf(self), (name) => members.get(name)?.influence ?? "settled");
  const isMoving = (it: Member): boolean => it.isUnstoppable || (it.influence === "busy" && !holdOn(nameOf(it)));

  const direct = [...new Set(self.upstreams)].flatMap((name) => members.get(name)?.facts ?? []);
  const ancestors = [...members.values()].slice(1);
  const moving = ancestors.find(isMoving);
  if (moving) return { direct, pending: heldBy(nameOf(moving), "busy")?.message };
  const failed = ancestors.filter(({ influence }) => influence === "failed");
  const hold = (failed[0] ? heldBy(nameOf(failed[0]), "failed") : holdOn(nameOf(self)))?.message;
  const isHeld = hold !== undefined;
  if (isMoving(self)) return { direct, isHeld, pending: "Waiting for the operator to act on what has just happened" };
  // An ancestor's failure matters only if it is newer than this errand's last run, or a run is due.
  if (self.influence === "busy" || failed.some((it) => lastServed(it) > lastServed(self)))
    return { direct, isHeld, broken: hold };
  const stalled = ancestors.find(({ facts }) => whyStalled(facts));
  return {
    direct,
    isHeld,
    broken: stalled && `${nameOf(stalled)}, upstream, is stalled: ${whyStalled(stalled.facts)}`,
  };
}

/** By name, nearest first. */
function withAncestors(start: Member, find: (name: string) => Member | undefined): Map<string, Member> {
  const members = new Map([[nameOf(start), start]]);
  // A map yields what is added to it on the way, which makes this breadth-first.
  for (const { upstreams } of members.values()) {
    for (const name of upstreams) {
      const member = members.has(name) ? undefined : find(name);
      if (member) members.set(name, member);
    }
  }
  return members;
}

function memberOf(dialect: DefinitionDialect, facts: Facts, cluster: ClusterReader): Member {
  const { object, definition, description, now } = facts;
  const upstreams = upstreamsOf(dialect, object, cluster).map(({ metadata }) => metadata.name);
  const seen = definitionFactsOf(dialect, object, cluster);
  // A later release wrote its status. The operator then holds its followers back.
  if (!seen) return { facts, upstreams, influence: "busy", isUnstoppable: true };
  const stored = dialect.memory(object, cluster);
  const [recorded, latest] = [stored.lastRun, seen.memory.lastRun];
  // A client reads no Secret, so only the operator can say whether an upstream's write has changed an input.
  const hasUnseenWrite =
    stored.upstreamWrites !== undefined &&
    Object.entries(seen.upstreamWrites ?? {}).some(
      ([name, logicalTime]) => logicalTime > (own(stored.upstreamWrites, name) ?? 0),
    );
  const isBehind =
    description.unsettled || hasUnseenWrite || recorded?.name !== latest?.name || recorded?.phase !== latest?.phase;
  const isUnstoppable =
    isBehind || runsUnderWay(seen, now).some((run) => isActive(run) || run.trigger.sequence === undefined);
  const isOwed = !definition.suspended && whyWaiting(facts) !== undefined;
  return { facts, upstreams, influence: isUnstoppable || isOwed ? "busy" : influenceOf(seen, now), isUnstoppable };
}

function nameOf({ facts }: Member): string {
  return facts.object.metadata.name;
}

function lastServed({ facts }: Member): number {
  return facts.memory.served?.logicalTime ?? 0;
}

/** Whether the wait for a definition is over, and how it ended. */
export function progressOf(facts: Facts, upstreams: Upstreams): WaitProgress {
  const own = stateOf(facts);
  const { state } = own;
  if (state === "Stalled") return { ...own, succeeded: false };
  const { suspended } = facts.definition;
  // Upstreams start nothing while it is suspended.
  const { pending, broken }: Partial<Upstreams> = suspended ? {} : upstreams;
  if (broken) return { state, message: broken, succeeded: false, unreached: true };
  if (state === "Running" || state === "Waiting") return own;
  if (pending) return { state: "Waiting", message: pending };
  const isWell = state !== "Failed" && whyWaiting(facts) === undefined;
  return { ...own, succeeded: isWell && (resultOf(facts) ?? "Succeeded") === "Succeeded" };
}
