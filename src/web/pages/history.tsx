import type { JSX } from "preact";
import { ENDINGS } from "../../client/words.js";
import { DAY, SECOND } from "../../model/time.js";
import type { HistoryPage as Page } from "../../server/protocol.js";
import { useQuery, useTitle } from "../address.js";
import { clock, live, useAnswer } from "../live.js";
import { Card, Empty, Failure, Loading } from "../parts/blocks.js";
import { Choose, Search } from "../parts/filters.js";
import { DurationPlot } from "../parts/plot.js";
import { RunList } from "../parts/run-list.js";
import { withQuery } from "../server-link.js";

const PERIODS: Readonly<Record<string, number>> = { "1 day": DAY, "7 days": 7 * DAY, "90 days": 90 * DAY };
const REST_MS = 200;
const REFRESH_MS = 5 * SECOND;

export function HistoryPage(): JSX.Element {
  useTitle("History");
  const query = useQuery();
  const { namespace, errand, dialect, phase, q, after, period = "" } = query;
  const { definitions } = live.use();
  const round = Math.floor(clock.use() / REFRESH_MS);
  const periodMs = PERIODS[period];
  const since = periodMs ? new Date(round * REFRESH_MS - periodMs).toISOString() : undefined;
  const path = withQuery("/v1/history", { namespace, errand, dialect, phase, q, after, since });
  const { value: page, error } = useAnswer<Page>(path, round, REST_MS);
  const within = [...definitions.values()].filter((it) => !namespace || it.namespace === namespace);
  const isFiltered = Object.keys(query).length > 0;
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
      {!page && (error ? <Failure error={error} /> : <Loading />)}
      {page && errand && page.runs.length > 0 && (
        <Card title="Durations">
          <DurationPlot runs={page.runs} />
        </Card>
      )}
      {page && (
        <div class="card">
          <RunList runs={page.runs} qualified={!namespace} />
          {page.runs.length === 0 && (
            <Empty title={isFiltered ? "No run matches" : "No run has been archived yet"}>
              {isFiltered && <a href="/history">Clear the filters</a>}
            </Empty>
          )}
        </div>
      )}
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
