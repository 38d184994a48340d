import { type Graph, type GraphEdge, type GraphNode, groupBy } from "../../client/types.js";
import { styled, type Text } from "../terminal/print.js";
import { mark } from "./marks.js";

/** A longer chain goes on as a tree of its own, or it would run off the screen. */
const MAX_DEPTH = 24;
const VERBS = { writes: "writes", triggers: "triggers", reads: "read by", after: "then" } as const;

function labelOf({ kind, namespace, name, dialect, state }: GraphNode, withNamespace: boolean): Text {
  const where = withNamespace ? styled("dim", `${namespace}/`) : "";
  if (!dialect) return [styled("dim", `${kind} `), where, name];
  return [where, styled("bold", name), "  ", state ? mark(state) : styled("red", "does not exist")];
}

/** Trees that grow the way work flows. What is reached twice is drawn out once. */
export function graphText({ nodes, edges }: Graph, withNamespace: boolean): Text[] {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const leaving = groupBy(edges, ({ from }) => from);
  const reached = new Set(edges.map(({ to }) => to));
  const drawn = new Set<string>();
  const lines: Text[] = [];

  const draw = (node: GraphNode, lead: string, indent: string, depth: number): void => {
    const onward = leaving.get(node.id) ?? [];
    const elsewhere = drawn.has(node.id) ? "  (see above)" : depth === MAX_DEPTH ? "  (see below)" : "";
    lines.push([styled("dim", lead), labelOf(node, withNamespace), styled("dim", onward.length > 0 ? elsewhere : "")]);
    if (elsewhere && onward.length > 0) return;
    drawn.add(node.id);
    for (const [position, { to, type }] of onward.entries()) {
      const [branch, stem] = position === onward.length - 1 ? ["└─", "   "] : ["├─", "│  "];
      const target = byId.get(to);
      if (target) draw(target, `${indent}${branch} ${VERBS[type]} `, indent + stem, depth + 1);
    }
  };

  const alone = nodes.filter(({ id }) => !reached.has(id) && !leaving.has(id));
  // Sources come first. What is left after them is a cycle, or the rest of a long chain.
  const starts = nodes
    .filter(({ id }) => leaving.has(id))
    .sort((a, b) => Number(reached.has(a.id)) - Number(reached.has(b.id)));
  for (const node of starts) {
    if (drawn.has(node.id)) continue;
    draw(node, "", "", 0);
    lines.push("");
  }
  return alone.length > 0 ? [...lines, ...alone.map((node) => labelOf(node, withNamespace))] : lines.slice(0, -1);
}

export function graphMermaid({ nodes, edges }: Graph, withNamespace: boolean): string[] {
  const ids = new Map(nodes.map(({ id }, position) => [id, `n${position}`]));
  // A name in a pod template can be any text, and Mermaid reads markup in labels.
  const quoted = (text: string): string =>
    `"${text.replace(/[^\w ./-]/gu, (character) => `#${character.codePointAt(0)};`)}"`;
  const shape = ({ id, kind, namespace, name, dialect }: GraphNode): string => {
    const where = withNamespace ? `${namespace}/${name}` : name;
    return `  ${ids.get(id)}${dialect ? `[${quoted(where)}]` : `([${quoted(`${kind} ${where}`)}])`}`;
  };
  const arrow = ({ from, to, type }: GraphEdge): string =>
    `  ${ids.get(from)} ${type === "reads" ? "-.->" : "-->"}|${VERBS[type]}| ${ids.get(to)}`;
  return ["flowchart LR", ...nodes.map(shape), ...edges.map(arrow)];
}
