/** Definitions, and the Secrets and ConfigMaps between them. */
import {
  type ConfigName,
  type DefinitionDetail,
  type Graph,
  type GraphEdge,
  type GraphNode,
  groupBy,
} from "./types.js";

type GraphSource = Pick<
  DefinitionDetail,
  "dialect" | "kind" | "namespace" | "name" | "state" | "triggers" | "inputs" | "outputs"
>;

export function nodeId({ kind, namespace, name }: Pick<GraphNode, "kind" | "namespace" | "name">): string {
  return `${kind}/${namespace}/${name}`;
}

export function graphOf(definitions: Iterable<GraphSource>): Graph {
  const nodes = new Map<string, GraphNode>();
  const edges: GraphEdge[] = [];
  const add = (node: Omit<GraphNode, "id">): string => {
    const id = nodeId(node);
    if (node.state || !nodes.has(id)) nodes.set(id, { id, ...node });
    return id;
  };
  for (const { dialect, kind, namespace, name, state, triggers, inputs, outputs } of definitions) {
    const id = add({ kind, namespace, name, dialect, state });
    const config = ({ kind, name }: ConfigName): string => add({ kind, namespace, name });
    for (const input of inputs)
      edges.push({ from: config(input), to: id, type: input.triggers ? "triggers" : "reads" });
    for (const output of outputs) edges.push({ from: id, to: config(output), type: "writes" });
    // An upstream that does not exist stays a node with no state.
    for (const name of triggers.after ?? [])
      edges.push({ from: add({ kind, namespace, name, dialect }), to: id, type: "after" });
  }
  return { nodes: [...nodes.values()], edges };
}

/** A node with all that flows into it and all that flows from it. */
export function around({ nodes, edges }: Graph, id: string): Graph {
  const reach = (near: "from" | "to", far: "from" | "to"): Set<string> => {
    const next = groupBy(edges, (edge) => edge[near]);
    const found = new Set([id]);
    for (const node of found) for (const edge of next.get(node) ?? []) found.add(edge[far]);
    return found;
  };
  const kept = new Set([...reach("from", "to"), ...reach("to", "from")]);
  return {
    nodes: nodes.filter((node) => kept.has(node.id)),
    edges: edges.filter(({ from, to }) => kept.has(from) && kept.has(to)),
  };
}
