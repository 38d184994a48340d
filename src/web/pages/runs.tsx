import type { JSX } from "preact";
import type { RunSummary } from "../../client/types.js";
import { PHASES } from "../../client/words.js";
import { RUNS_LISTED } from "../../server/protocol.js";
import { address, useTitle } from "../address.js";
import { live } from "../live.js";
import { useData } from "../load.js";
import { Empty, WithData } from "../parts/blocks.js";
import { Choose, NothingToShow, Search } from "../parts/filters.js";
import { RunList } from "../parts/run-list.js";

export function RunsPage(): JSX.Element {
  useTitle("Runs");
  const { search } = address.use();
  const { scope } = live.use();
  const data = useData<RunSummary[]>(`/runs${search}`);
  const none = search ? (
    <Empty title="No run matches">
      <a href="/runs">Clear the filters</a>
    </Empty>
  ) : (
    <NothingToShow what="runs">
      <a href="/">Choose an errand to run</a>
    </NothingToShow>
  );
  return (
    <>
      <h1 class="unseen">Runs</h1>
      <div class="tools">
        <Search label="Search runs" />
        <Choose name="phase" among={PHASES} />
      </div>
      <WithData of={data}>
        {(runs) => (
          <>
            <div class="card">{runs.length > 0 ? <RunList runs={runs} qualified={!scope?.namespace} /> : none}</div>
            {runs.length === RUNS_LISTED && (
              <p class="soft">These are the newest {RUNS_LISTED}. Search to find others.</p>
            )}
          </>
        )}
      </WithData>
    </>
  );
}
