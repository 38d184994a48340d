import type { JSX } from "preact";
import type { RunSummary } from "../../client/types.js";
import { PHASES } from "../../client/words.js";
import { RUNS_LISTED } from "../../server/protocol.js";
import { address, useTitle } from "../address.js";
import { live, useAnswer } from "../live.js";
import { Empty, Loading } from "../parts/blocks.js";
import { Choose, Search } from "../parts/filters.js";
import { RunList } from "../parts/run-list.js";

const REST_MS = 1000;

export function RunsPage(): JSX.Element {
  useTitle("Runs");
  const { search } = address.use();
  const { definitions, scope } = live.use();
  const { value: runs, error } = useAnswer<RunSummary[]>(`/runs${search}`, definitions, REST_MS);
  if (!runs) return <Loading error={error} />;
  return (
    <>
      <h1 class="unseen">Runs</h1>
      <div class="tools">
        <Search label="Search runs" />
        <Choose name="phase" among={PHASES} />
      </div>
      <div class="card">
        <RunList runs={runs} qualified={!scope?.namespace} />
        {runs.length === 0 && (
          <Empty title={search ? "No run matches" : "No runs yet"}>
            {search ? <a href="/runs">Clear the filters</a> : <a href="/">Choose an errand to run</a>}
          </Empty>
        )}
      </div>
      {runs.length === RUNS_LISTED && <p class="soft">These are the newest {RUNS_LISTED}. Search to find others.</p>}
    </>
  );
}
