/** Gathers, through a dialect, what the engine needs to know about a definition and its upstreams. */

import { absorb, successTimeOf } from "../../engine/triggers/absorb.js";
import { cycleThrough, type Graph, holdOn } from "../../engine/triggers/chain.js";
import { type DefinitionFacts, followsState, remember } from "../../engine/triggers/due.js";
import { influenceOf } from "../../engine/triggers/readiness.js";
import type { KubeObject } from "../../kube/objects.js";
import type { Definition, Memory } from "../../model/definition.js";
import { own } from "../../model/json.js";
import type { LogicalTime } from "../../model/logical-time.js";
import type { Reason } from "../../model/result.js";
import { unsupportedFormat } from "../../model/stored/status.js";
import type { Instant } from "../../model/time.js";
import type { TriggerInputs } from "../../model/trigger-inputs.js";
import type { ClusterReader } from "../contract/cluster-reader.js";
import type { DefinitionDialect, OwnedRun } from "../contract/definitions.js";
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
  const definition = { ...read, problem: read.problem ?? refused ?? cycleThrough(object, graphOf(dialect, cluster)) };
  const basis = followsState(read, absorbed) ? triggerInputsOf(dialect, object, read, absorbed, cluster) : undefined;
  const newEdges = read.after?.filter((name) => own(absorbed.after, name) === undefined);
  const upstreamSuccessTimes = new Map(
    newEdges?.map((name) => [name, lastSuccess(dialect, object, name, cluster)?.at]),
  );
  const facts = { definition, memory: absorbed, runs, basis, upstreamSuccessTimes };
  return { ...facts, memory: remember(facts) };
}

/** What a run of this definition would serve if it froze now. */
export function triggerInputsOf(
  dialect: DefinitionDialect,
  object: KubeObject,
  { once, after }: Definition,
  memory: Memory,
  cluster: ClusterReader,
): TriggerInputs | undefined {
  if (!dialect.stateTriggers) return undefined;
  const successOf = (name: string): LogicalTime => lastSuccess(dialect, object, name, cluster)?.ticket ?? 0;
  return {
    revision: dialect.stateTriggers.revision(object, cluster),
    once: once && { key: once.key, edit: once.edit },
    after: after?.length ? Object.fromEntries(after.map((name) => [name, successOf(name)])) : undefined,
    requests: memory.requests?.made,
  };
}

/** Why the definition's upstreams hold its triggers back. It looks at their inputs and runs, never their conditions. */
export function holdOf(dialect: DefinitionDialect, object: KubeObject, cluster: ClusterReader): Reason | undefined {
  return holdOn(object, graphOf(dialect, cluster), (upstream) => {
    // The graph ignores status, but the answer depends on it.
    const current = cluster.get(dialect.resource, upstream.metadata) ?? upstream;
    // It may have failed, and only a later version can tell.
    if (unsupportedFormat(current)) return "busy";
    const facts = definitionFactsOf(dialect, current, cluster);
    return facts ? influenceOf(facts, cluster.now) : "settled";
  });
}

/** The latest success that fires `after`, of the definition with this name beside `object`. */
function lastSuccess(
  dialect: DefinitionDialect,
  object: KubeObject,
  name: string,
  cluster: ClusterReader,
): { ticket: LogicalTime; at?: Instant } | undefined {
  const upstream = cluster.get(dialect.resource, { namespace: object.metadata.namespace, name });
  const definition = upstream && dialect.read(upstream, cluster);
  if (!upstream || !definition || unsupportedFormat(upstream)) return undefined;
  const runs = dialect.runs(upstream, cluster);
  const memory = absorb(dialect.memory(upstream, cluster), runs, definition, cluster.now);
  const ticket = memory.successTicket;
  return ticket === undefined ? undefined : { ticket, at: successTimeOf(memory, runs, cluster.now) };
}

function graphOf(dialect: DefinitionDialect, cluster: ClusterReader): Graph<KubeObject> {
  return {
    nameOf: ({ metadata }) => metadata.name,
    upstreamsOf: (object) => dialect.stateTriggers?.upstreams?.(object, cluster.specs) ?? [],
  };
}
