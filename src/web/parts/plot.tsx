/** Durations and outcomes over time. */
import type { JSX } from "preact";
import type { Ref, RunSummary } from "../../client/types.js";
import { count, span } from "../../client/words.js";
import { SECOND } from "../../model/time.js";
import type { HistoryPage } from "../../server/protocol.js";
import { pathOf } from "../address.js";
import { useData } from "../load.js";
import { withQuery } from "../server-link.js";
import { Card, WithData } from "./blocks.js";
import { Icon } from "./icon.js";
import { LOOKS } from "./status.js";
import { exactly } from "./time.js";

const RUNS_PLOTTED = "200";

export function HistoryCard({ of: { namespace, dialect, name: errand } }: { of: Ref }): JSX.Element {
  const path = withQuery("/v1/history", { namespace, dialect, errand, limit: RUNS_PLOTTED });
  const data = useData<HistoryPage>(path, { version: path });
  return (
    <Card title="History" tools={<a href={withQuery("/history", { namespace, errand })}>Search it</a>}>
      <WithData of={data}>
        {({ runs }) =>
          runs.length > 0 ? <DurationPlot runs={runs} /> : <p class="body soft">No run has been archived yet.</p>
        }
      </WithData>
    </Card>
  );
}

/** `runs` have finished, and the latest comes first. The keyboard reaches them in the list of runs. */
export function DurationPlot({ runs }: { runs: readonly RunSummary[] }): JSX.Element {
  const points = runs.toReversed().map((run) => {
    const { createTime, finishTime = createTime, startTime = finishTime } = run;
    return { run, finishTime, at: Date.parse(finishTime), ms: Date.parse(finishTime) - Date.parse(startTime) };
  });
  const [first, last] = [points[0], points.at(-1)];
  const longest = Math.max(SECOND, ...points.map(({ ms }) => ms));
  const width = (last?.at ?? 0) - (first?.at ?? 0);
  const phases = [...new Set(runs.map(({ phase }) => phase))].sort();
  return (
    <figure class="plot">
      <div class="scale soft">
        <span>{span(longest)}</span>
        <span>0</span>
      </div>
      <div class="area">
        {points.map(({ run, finishTime, at, ms }) => (
          <a
            key={`${run.name} ${at}`}
            class={LOOKS[run.phase].tone}
            href={pathOf("runs", run)}
            tabIndex={-1}
            title={`${run.name}: ${run.phase} after ${span(ms)}, ${exactly(finishTime)}`}
            style={{
              left: `${width ? (100 * (at - (first?.at ?? 0))) / width : 50}%`,
              bottom: `${(100 * ms) / longest}%`,
            }}
          >
            <Icon name={LOOKS[run.phase].icon} />
          </a>
        ))}
      </div>
      <div class="ends soft">
        <span>{first && exactly(first.finishTime)}</span>
        <span>{width > 0 && last && exactly(last.finishTime)}</span>
      </div>
      <figcaption class="soft">
        {count(runs.length, "run")}:{" "}
        {phases.map((phase) => `${runs.filter((run) => run.phase === phase).length} ${phase.toLowerCase()}`).join(", ")}
      </figcaption>
    </figure>
  );
}
