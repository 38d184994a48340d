import type { JSX } from "preact";
import type { RunSummary } from "../../client/types.js";
import { useTitle } from "../address.js";
import { live } from "../live.js";
import type { Loaded } from "../load.js";
import { Empty, WithData } from "../parts/blocks.js";
import { NothingToShow, seesNothing } from "../parts/filters.js";
import { RunList } from "../parts/run-list.js";

export function ApprovalsPage({ data }: { data: Loaded<RunSummary[]> }): JSX.Element {
  useTitle("Approvals");
  const isBlind = seesNothing(live.use());
  return (
    <>
      <h1 class="unseen">Approvals</h1>
      <WithData of={data}>
        {(runs) => (
          <div class="card">
            {runs.length > 0 ? (
              <RunList runs={runs} qualified />
            ) : isBlind ? (
              <NothingToShow what="runs" />
            ) : (
              <Empty title="Nothing waits for your approval">
                <p>A run is listed here if you may approve it, did not ask for it, and have not approved it yet.</p>
              </Empty>
            )}
          </div>
        )}
      </WithData>
    </>
  );
}
