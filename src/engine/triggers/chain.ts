import type { Reason } from "../../model/result.js";

/** Definitions and what they wait for. Names are unique, since a chain stays within its namespace. */
export interface Graph<Node> {
  nameOf(node: Node): string;
  upstreamsOf(node: Node): readonly Node[];
}

/** Every ancestor, nearest first, with the node through which it was reached. */
function* ancestorsOf<Node>(start: Node, graph: Graph<Node>): Generator<{ node: Node; through: string }> {
  const seen = new Set<string>();
  const queue = [start];
  for (const below of queue) {
    for (const node of graph.upstreamsOf(below)) {
      if (seen.has(graph.nameOf(node))) continue;
      seen.add(graph.nameOf(node));
      queue.push(node);
      yield { node, through: graph.nameOf(below) };
    }
  }
}

export function cycleThrough<Node>(start: Node, graph: Graph<Node>): Reason | undefined {
  const self = graph.nameOf(start);
  const feeds = new Map<string, string>();
  for (const { node, through } of ancestorsOf(start, graph)) {
    feeds.set(graph.nameOf(node), through);
    if (!feeds.has(self)) continue;
    const members = [self];
    for (let name = feeds.get(self); name !== undefined && name !== self; name = feeds.get(name)) members.push(name);
    const message = `These wait for each other: ${[...members, self].join(" -> ")}. Remove a trigger, or ignore an input`;
    return { reason: "Cycle", message };
  }
  return undefined;
}

/** Why the triggers of `start` must wait. Looking at all ancestors is what runs the last step of a diamond once. */
export function holdOn<Node>(
  start: Node,
  graph: Graph<Node>,
  influenceOf: (node: Node) => "settled" | "busy" | "failed",
): Reason | undefined {
  for (const { node } of ancestorsOf(start, graph)) {
    const name = graph.nameOf(node);
    const influence = name === graph.nameOf(start) ? "settled" : influenceOf(node);
    if (influence === "busy")
      return { reason: "WaitingForUpstream", message: `Waiting for ${name}, upstream, to settle` };
    if (influence === "failed") {
      return {
        reason: "UpstreamFailed",
        message: `Held because ${name}, upstream, failed. Fix or rerun it, or ask for a run`,
      };
    }
  }
  return undefined;
}
