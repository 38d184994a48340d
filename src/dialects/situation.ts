/** Gathers, through a dialect, what the engine needs to know about a definition and its upstreams. */
import { absorb, successTimeOf } from "../engine/absorb.js";
import { cycleThrough, type Graph, holdOn } from "../engine/chain.js";
import { followsState, remember, type Situation } from "../engine/due.js";
import { influenceOf } from "../engine/readiness.js";
import type { KubeObject } from "../kube/objects.js";
import type { Basis } from "../model/basis.js";
import type { Definition, Memory } from "../model/definition.js";
import { own } from "../model/json.js";
import type { Why } from "../model/result.js";
import type { Ticket } from "../model/ticket.js";
import type { Instant } from "../model/time.js";
import type { DefinitionDialect, OwnedRun } from "./dialect.js";
import { verified } from "./signature.js";
import type { World } from "./world.js";

export interface OwnedSituation extends Situation {
  readonly runs: readonly OwnedRun[];
}

/** Undefined if the object is not ours to serve. `memory` stands in for the stored one. */
export function situationOf(
  dialect: DefinitionDialect,
  object: KubeObject,
  world: World,
  memory: Memory = dialect.memory(object, world),
): OwnedSituation | undefined {
  const read = dialect.read(object, world);
  if (!read) return undefined;
  const runs = dialect.runs(object, world).map((run) => verified(run, object, memory, world));
  const absorbed = absorb(memory, runs, read, world.now);
  const refused = memory.checked?.generation === object.metadata.generation ? memory.checked?.problem : undefined;
  const definition = { ...read, problem: read.problem ?? refused ?? cycleThrough(object, graphOf(dialect, world)) };
  const basis = followsState(read, absorbed) ? basisOf(dialect, object, read, absorbed, world) : undefined;
  const newEdges = read.after?.filter((name) => own(absorbed.after, name) === undefined);
  const upstreamSuccessTimes = new Map(newEdges?.map((name) => [name, lastSuccess(dialect, object, name, world)?.at]));
  const situation = { definition, memory: absorbed, runs, basis, upstreamSuccessTimes };
  return { ...situation, memory: remember(situation) };
}

/** What a run of this definition would serve if it froze now. */
export function basisOf(
  dialect: DefinitionDialect,
  object: KubeObject,
  { once, after }: Definition,
  memory: Memory,
  world: World,
): Basis | undefined {
  if (!dialect.revision) return undefined;
  const successOf = (name: string): Ticket => lastSuccess(dialect, object, name, world)?.ticket ?? 0;
  return {
    revision: dialect.revision(object, world),
    once: once && { key: once.key, edit: once.edit },
    after: after?.length ? Object.fromEntries(after.map((name) => [name, successOf(name)])) : undefined,
    requests: memory.requests?.made,
  };
}

/** Why the definition's upstreams hold its triggers back. It looks at their inputs and runs, never their conditions. */
export function holdOf(dialect: DefinitionDialect, object: KubeObject, world: World): Why | undefined {
  return holdOn(object, graphOf(dialect, world), (upstream) => {
    // The graph ignores status, but the answer depends on it.
    const current = world.get(dialect.resource, upstream.metadata) ?? upstream;
    const situation = situationOf(dialect, current, world);
    return situation ? influenceOf(situation, world.now) : "settled";
  });
}

/** The latest success that fires `after`, of the definition with this name beside `object`. */
function lastSuccess(
  dialect: DefinitionDialect,
  object: KubeObject,
  name: string,
  world: World,
): { ticket: Ticket; at?: Instant } | undefined {
  const upstream = world.get(dialect.resource, { namespace: object.metadata.namespace, name });
  const definition = upstream && dialect.read(upstream, world);
  if (!upstream || !definition) return undefined;
  const runs = dialect.runs(upstream, world);
  const memory = absorb(dialect.memory(upstream, world), runs, definition, world.now);
  const ticket = memory.successTicket;
  return ticket === undefined ? undefined : { ticket, at: successTimeOf(memory, runs, world.now) };
}

function graphOf(dialect: DefinitionDialect, world: World): Graph<KubeObject> {
  return {
    nameOf: ({ metadata }) => metadata.name,
    upstreamsOf: (object) => dialect.upstreams?.(object, world.specs) ?? [],
  };
}
