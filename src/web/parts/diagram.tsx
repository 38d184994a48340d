import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Graph, GraphNode } from "../../client/types.js";
import { keyOf } from "../../server/protocol.js";
import { pathOf } from "../address.js";
import { type Box, layOut } from "../layout.js";
import { live } from "../live.js";
import { Icon } from "./icon.js";
import { LOOKS } from "./status.js";

const SMALLEST_ZOOM = 0.7;
const MARGIN_PX = 80;
const NARROW_PX = 640;

export function graphPath({ id, namespace }: Pick<GraphNode, "id" | "namespace">): string {
  return `/graph?${new URLSearchParams({ namespace, focus: id })}`;
}

export function Diagram({ graph, focus }: { graph: Graph; focus?: string }): JSX.Element {
  const { definitions } = live.use();
  const room = useRoom();
  const downwards = room < NARROW_PX;
  const qualified = new Set(graph.nodes.map(({ namespace }) => namespace)).size > 1;
  // A change of state must not move anything.
  const shape = JSON.stringify([graph.nodes.map(({ id }) => id), graph.edges]);
  const { width, height, boxes, lines } = useMemo(() => layOut(graph, downwards), [shape, downwards]);
  const zoom = Math.max(SMALLEST_ZOOM, Math.min(1, room / width));

  const draw = ({ node, ...box }: Box): JSX.Element => {
    const { id, kind, name, namespace, dialect } = node;
    const ref = dialect === undefined ? undefined : { dialect, namespace, name };
    const state = ref && definitions.get(keyOf(ref))?.state;
    const look = state && LOOKS[state];
    return (
      <a
        key={id}
        class={`node ${ref ? `work ${look?.tone ?? "missing"}` : "data"}`}
        href={ref && state ? pathOf("errands", ref) : graphPath(node)}
        title={`${kind} ${namespace}/${name}`}
        aria-current={id === focus}
        style={Object.fromEntries(Object.entries(box).map(([side, size]) => [side, `${size}px`]))}
      >
        <Icon name={look?.icon ?? (ref ? "warning" : kind === "Secret" ? "lock" : "file")} />
        <span>
          <b class="clip">{name}</b>
          <small class="clip">
            {ref ? (state ?? "Does not exist") : kind}
            {qualified && ` · ${namespace}`}
          </small>
        </span>
      </a>
    );
  };
  return (
    <div class="canvas">
      <div style={{ width: `${width}px`, height: `${height}px`, zoom: `${zoom}` }}>
        <svg class="edges" width={width} height={height} aria-hidden="true">
          <marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="5" markerHeight="5" orient="auto">
            <path d="M0 0l8 4-8 4z" />
          </marker>
          {lines.map(({ type, path }) => (
            <path key={`${type}${path}`} class={`edge ${type}`} d={path} marker-end="url(#arrow)" />
          ))}
        </svg>
        {boxes.map(draw)}
      </div>
    </div>
  );
}

function useRoom(): number {
  const measure = (): number => (document.querySelector("main")?.clientWidth ?? innerWidth) - MARGIN_PX;
  const [room, setRoom] = useState(measure);
  useLayoutEffect(() => {
    const onResize = (): void => setRoom(measure());
    addEventListener("resize", onResize);
    return () => removeEventListener("resize", onResize);
  }, []);
  return room;
}
