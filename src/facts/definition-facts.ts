/** Gathers, through a dialect, what the engine needs to know about a definition and its upstreams. */

import type { DefinitionDialect, OwnedRun } from "../dialects/contract/definitions.js";
import { absorb, successTimeOf } from "../engine/triggers/absorb.js";
import { type Answers, type Chains, chainsOf, type Influence } from "../engine/triggers/chain.js";
import { type DefinitionFacts, followsState, remember } from "../engine/triggers/due.js";
import { influenceOf } from "../engine/triggers/readiness.js";
import { requestersSince } from "../engine/triggers/requesters.js";
import type { Address, KubeObject } from "../kube/objects.js";
import { type ClusterReader, type Derivation, derivation } from "../model/cluster-reader.js";
import type { Definition, Memory } from "../model/definition.js";
import { own } from "../model/json.js";
import { perObject } from "../model/memoize.js";
import type { Reason } from "../model/result.js";
import { isQueued } from "../model/run.js";
import { unsupportedFormat } from "../model/stored/status.js";
import type { LogicalTime } from "../model/time.js";
import { earliest, type Instant, parseTime } from "../model/time.js";
import type { TriggerInputs } from "../model/trigger-inputs.js";
import { verified } from "./signature.js";

export interface OwnedFacts extends DefinitionFacts {
  readonly runs: readonly OwnedRun[];
}

/** Undefined if the object is not ours to serve, or its state cannot be read. `memory` stands in for the stored one. */
export function definitionFactsOf(
  dialect: DefinitionDialect,
  object: KubeObject,
  cluster: ClusterReader,
  memory: Memory = dialect.memory(object, cluster),
): OwnedFacts | undefined {
  const read = dialect.read(object, cluster);
  if (!read || unsupportedFormat(object)) return undefined;
  const runs = dialect.runs(object, cluster).map((run) => verified(run, object, memory, cluster));
  const absorbed = absorb(memory, runs, read, cluster.now);
  const refused = memory.checked?.generation === object.metadata.generation ? memory.checked?.problem : undefined;
  const definition = {
    ...read,
    problem: read.problem ?? refused ?? answerFor(dialect, object, read, cluster, ({ cycle }) => cycle),
  };
  const inputs = followsState(read, absorbed) ? triggerInputsOf(dialect, object, read, absorbed, cluster) : undefined;
  const newEdges = read.after?.filter((name) => own(absorbed.after, name) === undefined && own(inputs?.after, name));
  const upstreamSuccessTimes = new Map(
    newEdges?.map((name) => [name, lastSuccessAt(dialect, beside(object.metadata, name), cluster)]),
  );
  const upstreamWrites = read.onChange && answerFor(dialect, object, read, cluster, ({ news }) => news)?.writes;
  const facts = { definition, memory: absorbed, runs, inputs, upstreamSuccessTimes, upstreamWrites };
  return { ...facts, memory: remember(facts) };
}

/** What a run of this definition would serve if it froze now. */
export function triggerInputsOf(
  dialect: DefinitionDialect,
  object: KubeObject,
  definition: Definition,
  memory: Memory,
  cluster: ClusterReader,
): TriggerInputs | undefined {
  if (!dialect.stateTriggers) return undefined;
  const { once, after, afterRollout } = definition;
  const known = after?.length
    ? answerFor(dialect, object, definition, cluster, ({ news }) => news)?.successes
    : undefined;
  // The cached definition may be newer than this one, and name other upstreams.
  const successOf = (name: string): LogicalTime =>
    known?.get(name) ?? cluster.derive(sharedAnswers(dialect).latest, beside(object.metadata, name)).success;
  return {
    revision: dialect.stateTriggers.revision(object, cluster),
    once: once && { key: once.key, edit: once.edit },
    after: after?.length ? Object.fromEntries(after.map((name) => [name, successOf(name)])) : undefined,
    rollouts: afterRollout && dialect.stateTriggers.rollouts?.(object, cluster),
    requests: memory.requests?.made,
  };
}

/** Why the definition's upstreams hold its triggers back. It looks at their inputs and runs, never their conditions. */
export function holdOf(dialect: DefinitionDialect, object: KubeObject, cluster: ClusterReader): Reason | undefined {
  return answerFor(dialect, object, dialect.read(object, cluster.specs) ?? {}, cluster, ({ hold }) => hold);
}

/** Who is behind the runs of its upstreams since the definition last served them. */
export function upstreamRequestersOf(dialect: DefinitionDialect, object: KubeObject, cluster: ClusterReader): string[] {
  const upstreams = upstreamsOf(dialect, object, cluster).map(({ metadata }) =>
    cluster.derive(sharedAnswers(dialect).requesters, metadata),
  );
  const createdAt = parseTime(object.metadata.creationTimestamp) ?? 0;
  const since = ({ served }: Memory): string[] =>
    requestersSince(upstreams, Math.max(served?.logicalTime ?? 0, createdAt));
  // The stored memory can lag behind the runs, but it is much cheaper to ask.
  if (since(dialect.memory(object, cluster.specs)).length === 0) return [];
  return since(historyOf(dialect, object.metadata, cluster.specs)?.memory ?? {});
}

/** One of the shared answers. A definition that follows nothing has none, and so tracks none. */
function answerFor<T>(
  dialect: DefinitionDialect,
  object: KubeObject,
  { after }: Pick<Definition, "after">,
  cluster: ClusterReader,
  pick: (answers: SharedAnswers) => Derivation<T>,
): T | undefined {
  const isFollower = after?.length || upstreamsOf(dialect, object, cluster).length;
  return isFollower ? cluster.derive(pick(sharedAnswers(dialect)), object.metadata) : undefined;
}

/** What one definition's upstreams have done, by name. All who ask share it, so each edge is tracked only once. */
interface UpstreamNews {
  readonly successes: ReadonlyMap<string, LogicalTime>;
  readonly writes: Memory["upstreamWrites"];
}

interface SharedAnswers {
  readonly cycle: Derivation<Reason | undefined>;
  readonly hold: Derivation<Reason | undefined>;
  /** A definition's newest success that fires `after`, and its newest write of an output. 0 for none. */
  readonly latest: Derivation<{ readonly success: LogicalTime; readonly write: LogicalTime }>;
  readonly news: Derivation<UpstreamNews>;
  readonly requesters: Derivation<Memory["requesters"]>;
}

/** A chain is walked once for all its members, and each member hears only of a change to its own answer. */
const sharedAnswers = perObject((dialect: DefinitionDialect): SharedAnswers => {
  const upstreams = derivation("upstreams", (at, cluster): string[] => {
    const object = cluster.specs.get(dialect.resource, at);
    return object ? upstreamsOf(dialect, object, cluster).map(({ metadata }) => metadata.name) : [];
  });
  const chains = derivation("chains", ({ namespace }, cluster): Chains => {
    const followers = dialect.stateTriggers?.chains?.followers(namespace, cluster.specs) ?? [];
    const edges = followers.map(({ metadata }) => [metadata.name, cluster.derive(upstreams, metadata)] as const);
    return chainsOf(new Map(edges.filter(([, names]) => names.length > 0)));
  });
  const chainsAround = (at: Address, cluster: ClusterReader): Chains => cluster.derive(chains, beside(at, ""));
  const influence: Derivation<InfluenceUntil> = {
    ...derivation("influence", (at, cluster) => standingOf(dialect, at, cluster)),
    expiresAt: ({ until }) => until,
  };
  const holds = derivation(
    "holds",
    (at, cluster): Answers =>
      chainsAround(at, cluster).holdsIn(at.name, (name) => cluster.derive(influence, beside(at, name)).influence),
  );
  const latest = derivation("latest", (at, cluster) => {
    const { successLogicalTime = 0, outputs = {} } = historyOf(dialect, at, cluster)?.memory ?? {};
    return { success: successLogicalTime, write: Math.max(0, ...Object.values(outputs)) };
  });
  const news = derivation("news", (at, cluster): UpstreamNews => {
    const object = cluster.specs.get(dialect.resource, at);
    const { after = [], onChange } = (object && dialect.read(object, cluster.specs)) ?? {};
    const writers = onChange ? cluster.derive(upstreams, at) : [];
    const writes = writers.map((name) => [name, cluster.derive(latest, beside(at, name)).write] as const);
    return {
      successes: new Map(after.map((name) => [name, cluster.derive(latest, beside(at, name)).success])),
      writes: writes.length > 0 ? Object.fromEntries(writes.filter(([, time]) => time > 0)) : undefined,
    };
  });
  return {
    latest,
    news,
    cycle: derivation("cycle", (at, cluster) => chainsAround(at, cluster).cycleThrough(at.name)),
    hold: derivation("hold", (at, cluster) => {
      const chain = chainsAround(at, cluster).chainOf(at.name);
      return chain === undefined ? undefined : cluster.derive(holds, beside(at, chain))(at.name);
    }),
    requesters: derivation("requesters", (at, cluster) => historyOf(dialect, at, cluster)?.memory.requesters),
  };
});

interface InfluenceUntil {
  readonly influence: Influence;
  /** When a run that was asked to start later, or the end of a suspension, makes it busy. */
  readonly until?: Instant;
}

function standingOf(dialect: DefinitionDialect, at: Address, cluster: ClusterReader): InfluenceUntil {
  const object = cluster.get(dialect.resource, at);
  // It may have failed, and only a later version can tell.
  if (object && unsupportedFormat(object)) return { influence: "busy" };
  const facts = object && definitionFactsOf(dialect, object, cluster);
  if (!facts) return { influence: "settled" };
  const starts = [
    facts.definition.resumesAt ?? 0,
    ...facts.runs.filter(isQueued).map(({ startAfter = 0 }) => startAfter),
  ];
  return { influence: influenceOf(facts, cluster.now), until: earliest(starts.filter((at) => at > cluster.now)) };
}

/** Of the latest success that fires `after`. */
function lastSuccessAt(dialect: DefinitionDialect, at: Address, cluster: ClusterReader): Instant | undefined {
  const { memory = {}, runs = [] } = historyOf(dialect, at, cluster) ?? {};
  return successTimeOf(memory, runs, cluster.now);
}

function historyOf(
  dialect: DefinitionDialect,
  at: Address,
  cluster: ClusterReader,
): Pick<DefinitionFacts, "memory" | "runs"> | undefined {
  const upstream = cluster.get(dialect.resource, at);
  const definition = upstream && dialect.read(upstream, cluster);
  if (!upstream || !definition || unsupportedFormat(upstream)) return undefined;
  const runs = dialect.runs(upstream, cluster);
  return { memory: absorb(dialect.memory(upstream, cluster), runs, definition, cluster.now), runs };
}

export function upstreamsOf(dialect: DefinitionDialect, object: KubeObject, cluster: ClusterReader): KubeObject[] {
  return dialect.stateTriggers?.chains?.upstreams(object, cluster.specs) ?? [];
}

function beside({ namespace }: Address, name: string): Address {
  return { namespace, name };
}
