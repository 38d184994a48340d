import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { type GraphShape, layOut } from "../layout.js";

const SMALLEST_ZOOM = 0.7;
const MARGIN_PX = 80;
const NARROW_PX = 640;

interface Props<Node> {
  readonly shape: GraphShape<Node>;
  draw(node: Node, style: Record<string, string>): JSX.Element;
}

/** Lays a graph out across the page, or down a narrow one, and draws its edges. */
export function Canvas<Node>({ shape, draw }: Props<Node>): JSX.Element {
  const room = useRoom();
  const downwards = room < NARROW_PX;
  // A change of state must not move anything.
  const outline = JSON.stringify([shape.nodes.map(({ id }) => id), shape.edges]);
  const { width, height, boxes, lines } = useMemo(() => layOut(shape, downwards), [outline, downwards]);
  const zoom = Math.max(SMALLEST_ZOOM, Math.min(1, room / width));
  const nodes = new Map(shape.nodes.map((node) => [node.id, node]));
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
        {boxes.map(({ id, ...box }) => {
          const node = nodes.get(id);
          return node && draw(node, Object.fromEntries(Object.entries(box).map(([side, size]) => [side, `${size}px`])));
        })}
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
