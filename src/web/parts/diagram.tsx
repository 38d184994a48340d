import type { JSX } from "preact";
import { type Graph, type GraphNode, keyOf } from "../../client/types.js";
import { pathOf } from "../address.js";
import { live } from "../live.js";
import { Canvas } from "./canvas.js";
import { Icon } from "./icon.js";
import { LOOKS } from "./status.js";

export function graphPath({ id, namespace }: Pick<GraphNode, "id" | "namespace">): string {
  return `/graph?${new URLSearchParams({ namespace, focus: id })}`;
}

export function Diagram({ graph, focus }: { graph: Graph; focus?: string }): JSX.Element {
  const { definitions } = live.use();
  const qualified = new Set(graph.nodes.map(({ namespace }) => namespace)).size > 1;
  const draw = (node: GraphNode, style: Record<string, string>): JSX.Element => {
    const { id, kind, name, namespace, dialect, hidden } = node;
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
        style={style}
      >
        <Icon name={look?.icon ?? (ref && !hidden ? "warning" : hidden || kind === "Secret" ? "lock" : "file")} />
        <span>
          <b class="clip">{name}</b>
          <small class="clip">
            {ref ? (state ?? (hidden ? "Not visible to you" : "Does not exist")) : kind}
            {qualified && ` · ${namespace}`}
          </small>
        </span>
      </a>
    );
  };
  return <Canvas shape={graph} draw={draw} />;
}
