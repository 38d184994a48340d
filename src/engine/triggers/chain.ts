import type { Reason } from "../../model/result.js";
import { cycleFinder, type Edges, groupsOf, reversed } from "./graph.js";

/** What a definition means for those downstream of it. */
export type Influence = "settled" | "busy" | "failed";

/** A failure is named first, however far up it is: a busy upstream below it may be held by it, and never settle. */
const HOLDING: readonly Influence[] = ["failed", "busy"];

/** Definitions and what they wait for. Names are unique, since a chain stays within its namespace. */
export interface Graph<Node> {
  nameOf(node: Node): string;
  upstreamsOf(node: Node): readonly Node[];
}

/** Every ancestor, nearest first. */
function* ancestorsOf<Node>(start: Node, graph: Graph<Node>): Generator<Node> {
  const seen = new Set<string>();
  const queue = [start];
  for (const below of queue) {
    for (const node of graph.upstreamsOf(below)) {
      if (seen.has(graph.nameOf(node))) continue;
      seen.add(graph.nameOf(node));
      queue.push(node);
      yield node;
    }
  }
}

/** Why the triggers of `start` must wait. Looking at all ancestors is what runs the last step of a diamond once. */
export function holdOn<Node>(
  start: Node,
  graph: Graph<Node>,
  influenceOf: (node: Node) => Influence,
): Reason | undefined {
  const others = [...ancestorsOf(start, graph)].filter((node) => graph.nameOf(node) !== graph.nameOf(start));
  for (const influence of HOLDING) {
    const holder = others.find((node) => influenceOf(node) === influence);
    if (holder !== undefined) return heldBy(graph.nameOf(holder), influence);
  }
  return undefined;
}

export function heldBy(name: string, influence: Influence | undefined): Reason | undefined {
  if (influence === "busy")
    return { reason: "WaitingForUpstream", message: `Waiting for ${name}, upstream, to settle` };
  if (influence !== "failed") return undefined;
  const message = `Held because ${name}, upstream, failed. Fix or rerun it, or ask for a run`;
  return { reason: "UpstreamFailed", message };
}

/** The answer for a definition, by its name. */
export type Answers = (name: string) => Reason | undefined;

/** The cycle and the hold of each of a namespace's definitions, for a few walks of the edges in all. */
export interface Chains {
  readonly cycleThrough: Answers;
  /** Names the chain that a definition is in: all those that edges link it to, in either direction. */
  chainOf(name: string): string | undefined;
  /** Asks for the influence of each upstream in the chain once, and of nobody outside it. */
  holdsIn(chain: string, influenceOf: (name: string) => Influence): Answers;
}

export function chainsOf(upstreamsByName: ReadonlyMap<string, readonly string[]>): Chains {
  const numbers = new Map([...upstreamsByName.keys()].map((name, node) => [name, node]));
  const numberOf = (name: string): number => numbers.get(name) ?? numbers.set(name, numbers.size).size - 1;
  const listed = [...upstreamsByName.values()].map((upstreams) => upstreams.map(numberOf));
  const names = [...numbers.keys()];
  const up = names.map((_name, node) => listed[node] ?? []);
  const down = reversed(up);
  const chains = byMember(groupsOf(up.keys(), up, down));
  const cycleOf = cycleFinder(down, up);
  const nodeOf = (name: string): number => numbers.get(name) ?? -1;
  const nameOf = (node: number): string => names[node] ?? "";
  const graph: Graph<number> = { nameOf, upstreamsOf: (node) => up[node] ?? [] };
  return {
    cycleThrough(name) {
      const members = cycleOf(nodeOf(name))?.map(nameOf);
      if (!members) return undefined;
      const message = `These wait for each other: ${[...members, name].join(" -> ")}. Remove a trigger, or ignore an input`;
      return { reason: "Cycle", message };
    },
    chainOf: (name) => names[chains.get(nodeOf(name))?.[0] ?? -1],
    holdsIn(chain, influenceOf) {
      const upstreams = chains.get(nodeOf(chain))?.filter((node) => down[node]?.length) ?? [];
      const influences = new Map(upstreams.map((node) => [node, influenceOf(nameOf(node))]));
      const having = (influence: Influence): number[] => upstreams.filter((node) => influences.get(node) === influence);
      const searches = HOLDING.map((influence) => nearestAncestors(having(influence), up, down));
      return (name) => {
        const found = searches.map((nearest) => nearest(nodeOf(name))).find((node) => node !== undefined);
        // Round a cycle it may find itself, and nobody holds itself back.
        if (found === nodeOf(name)) return holdOn(found, graph, (node) => influences.get(node) ?? "settled");
        return found === undefined ? undefined : heldBy(nameOf(found), influences.get(found));
      };
    },
  };
}

function byMember(groups: readonly number[][]): Map<number, readonly number[]> {
  return new Map(groups.flatMap((group) => group.map((node) => [node, group] as const)));
}

/** For any node, which of `sought` comes first in `ancestorsOf`. It is found from above, for all nodes at once. */
function nearestAncestors(sought: readonly number[], up: Edges, down: Edges): (node: number) => number | undefined {
  type Sighting = { readonly ancestor: number; readonly distance: number };
  const sightings = new Map<number, Sighting>(sought.map((ancestor) => [ancestor, { ancestor, distance: 0 }]));
  const above = (node: number): Sighting | undefined => {
    let best: Sighting | undefined;
    for (const upstream of up[node] ?? []) {
      const each = sightings.get(upstream);
      if (each && each.distance < (best?.distance ?? Number.POSITIVE_INFINITY)) best = each;
    }
    return best;
  };
  // A map yields what is added to it on the way, which makes this breadth-first.
  for (const node of sightings.keys()) {
    for (const follower of down[node] ?? []) {
      const best = sightings.has(follower) ? undefined : above(follower);
      if (best) sightings.set(follower, { ancestor: best.ancestor, distance: best.distance + 1 });
    }
  }
  return (node) => above(node)?.ancestor;
}
