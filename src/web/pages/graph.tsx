import type { JSX } from "preact";
import type { Graph } from "../../client/types.js";
import { MOST_DRAWN } from "../../server/protocol.js";
import { address, useQuery, useTitle } from "../address.js";
import { live } from "../live.js";
import { useData } from "../load.js";
import { Empty, WithData } from "../parts/blocks.js";
import { Diagram } from "../parts/diagram.js";
import { Choose, NothingToShow } from "../parts/filters.js";

const LEGEND = { triggers: "starts a run", writes: "writes", reads: "is only read" };

export function GraphPage(): JSX.Element {
  useTitle("Graph");
  const { definitions } = live.use();
  const { focus, namespace = "" } = useQuery();
  const data = useData<Graph>(`/graph${address.use().search}`);
  return (
    <>
      <h1 class="unseen">Graph</h1>
      <div class="tools">
        {focus ? (
          <p>
            Around <b>{focus}</b> · <a href={`/graph?${new URLSearchParams({ namespace })}`}>Show the namespace</a>
          </p>
        ) : (
          <Choose name="namespace" among={[...definitions.values()].map((it) => it.namespace)} />
        )}
        <ul class="legend">
          {Object.entries(LEGEND).map(([type, meaning]) => (
            <li key={type}>
              <svg width="24" height="8" aria-hidden="true">
                <path class={`edge ${type}`} d="M0 4h24" />
              </svg>
              {meaning}
            </li>
          ))}
        </ul>
      </div>
      <WithData of={data}>{(graph) => <div class="card">{contentOf(graph, focus)}</div>}</WithData>
    </>
  );
}

function contentOf(graph: Graph, focus: string | undefined): JSX.Element {
  if (graph.nodes.length === 0) {
    return (
      <NothingToShow what="linked errands">
        <p>An errand appears here when it reads or writes a Secret or a ConfigMap, or runs after another.</p>
      </NothingToShow>
    );
  }
  if (graph.nodes.length > MOST_DRAWN.nodes || graph.edges.length > MOST_DRAWN.edges) {
    return (
      <Empty title={`${graph.nodes.length.toLocaleString()} objects are too many to draw`}>
        <p>Choose a namespace, or open an errand and follow its Graph link.</p>
      </Empty>
    );
  }
  return <Diagram graph={graph} focus={focus} />;
}
