import type { JSX } from "preact";
import { ENDINGS } from "../../client/words.js";
import { DAY, MINUTE } from "../../model/time.js";
import type { HistoryPage as Page } from "../../server/protocol.js";
import { useQuery, useTitle } from "../address.js";
import { clock, live } from "../live.js";
import { useData } from "../load.js";
import { Card, Empty, WithData } from "../parts/blocks.js";
import { Choose, NothingToShow, Search } from "../parts/filters.js";
import { DurationPlot } from "../parts/plot.js";
import { RunList } from "../parts/run-list.js";
import { withQuery } from "../server-link.js";

const PERIODS: Readonly<Record<string, number>> = { "1 day": DAY, "7 days": 7 * DAY, "90 days": 90 * DAY };

export function HistoryPage(): JSX.Element {
  useTitle("History");
  const query = useQuery();
  const { namespace, errand, dialect, phase, q, after, period = "" } = query;
  const { definitions } = live.use();
  const minute = Math.floor(clock.use() / MINUTE) * MINUTE;
  const periodMs = PERIODS[period];
  const since = periodMs ? new Date(minute - periodMs).toISOString() : undefined;
  const path = withQuery("/v1/history", { namespace, errand, dialect, phase, q, after, since });
  const data = useData<Page>(path, { version: definitions.size });
  const page = data.value;
  const within = [...definitions.values()].filter((it) => !namespace || it.namespace === namespace);
  const isFiltered = Object.keys(query).length > 0;
  const none = isFiltered ? (
    <Empty title="No run matches">
      <a href="/history">Clear the filters</a>
    </Empty>
  ) : (
    <NothingToShow what="archived runs" />
  );
  return (
    <>
      <h1 class="unseen">History</h1>
      <div class="tools">
        <Search label="Search history" />
        <Choose name="namespace" among={[...definitions.values()].map((it) => it.namespace)} />
        <Choose name="errand" among={within.map(({ name }) => name)} />
        <Choose name="phase" among={ENDINGS} />
        <Choose name="period" among={Object.keys(PERIODS)} />
      </div>
      <WithData of={data}>
        {({ runs }) => (
          <>
            {errand && runs.length > 0 && (
              <Card title="Durations">
                <DurationPlot runs={runs} />
              </Card>
            )}
            <div class="card">{runs.length > 0 ? <RunList runs={runs} qualified={!namespace} /> : none}</div>
          </>
        )}
      </WithData>
      <div class="tools">
        {after && (
          <a class="button" href={withQuery("/history", { ...query, after: undefined })}>
            Latest
          </a>
        )}
        {page?.next && (
          <a class="button" href={withQuery("/history", { ...query, after: page.next })}>
            Earlier
          </a>
        )}
      </div>
    </>
  );
}
