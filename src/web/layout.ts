import { type EdgeLabel, type GraphLabel, Graph as Layout, layout, type NodeLabel, type Point } from "@dagrejs/dagre";
import type { GraphEdge } from "../client/types.js";

export interface GraphShape<Node> {
  readonly nodes: readonly (Node & { readonly id: string })[];
  readonly edges: readonly GraphEdge[];
}

export interface Box {
  readonly id: string;
  readonly left: number;
  readonly top: number;
  readonly width: number;
  readonly height: number;
}

export interface Drawing {
  readonly width: number;
  readonly height: number;
  readonly boxes: readonly Box[];
  readonly lines: readonly { readonly type: GraphEdge["type"]; readonly path: string }[];
}

const NODE = { width: 184, height: 46 };

export function layOut({ nodes, edges }: GraphShape<unknown>, downwards: boolean): Drawing {
  const graph = new Layout<GraphLabel, NodeLabel, EdgeLabel>();
  graph.setGraph({ rankdir: downwards ? "TB" : "LR", nodesep: 24, ranksep: 52 });
  for (const { id } of nodes) graph.setNode(id, { ...NODE });
  for (const { from, to } of edges) graph.setEdge(from, to, {});
  layout(graph);

  const centre = (id: string): Point => ({ x: graph.node(id).x ?? 0, y: graph.node(id).y ?? 0 });
  const side = (id: string, sign: number): Point => {
    const { x, y } = centre(id);
    return downwards ? { x, y: y + (sign * NODE.height) / 2 } : { x: x + (sign * NODE.width) / 2, y };
  };
  const route = ({ from, to }: GraphEdge): Point[] => {
    const bends = graph.edge(from, to).points?.slice(1, -1) ?? [];
    // Between neighbouring ranks one curve is smoother than two.
    const forwards = downwards ? centre(to).y > centre(from).y : centre(to).x > centre(from).x;
    const sign = forwards ? 1 : -1;
    return [side(from, sign), ...(bends.length > 1 ? bends : []), side(to, -sign)];
  };
  const { width = 0, height = 0 } = graph.graph();
  return {
    width,
    height,
    boxes: nodes.map(({ id }) => {
      const { x, y } = centre(id);
      return { id, left: x - NODE.width / 2, top: y - NODE.height / 2, ...NODE };
    }),
    lines: edges.map((edge) => ({ type: edge.type, path: curveThrough(route(edge), downwards) })),
  };
}

function curveThrough(points: readonly Point[], downwards: boolean): string {
  const step = ({ x, y }: Point, position: number): string => {
    const from = points[position - 1];
    if (!from) return `M${x} ${y}`;
    const [midX, midY] = [(from.x + x) / 2, (from.y + y) / 2];
    return downwards ? `C${from.x} ${midY} ${x} ${midY} ${x} ${y}` : `C${midX} ${from.y} ${midX} ${y} ${x} ${y}`;
  };
  return points.map(step).join("");
}
