import type { JSX } from "preact";
import type { RunSummary } from "../../client/types.js";
import { count, sentence } from "../../client/words.js";
import type { PolicyAnswer } from "../../server/protocol.js";
import { useTitle } from "../address.js";
import { useData } from "../load.js";
import { Card, Empty, Fact, Heading, NoData, Notice } from "../parts/blocks.js";
import { ErrandLinks, Freezes } from "../parts/policies.js";
import { RunList } from "../parts/run-list.js";

export function PolicyPage({ name }: { name: string }): JSX.Element {
  useTitle(name);
  const data = useData<PolicyAnswer>(`/policies/${name}`);
  if (!data.value) return <NoData of={data} level={1} />;
  const { namespaceSelector, selector, limit, active, queued, isApplied, frozen, problems, freezes } = data.value;
  const { errands, errandCount, holding, waiting } = data.value;
  const trail = (
    <>
      <a href="/calendar">Calendar</a> / ErrandPolicy
    </>
  );
  return (
    <>
      <Heading title={name} trail={trail} badge={null} />
      {!isApplied && (
        <Notice tone="warn">
          No operator applies this policy as it is now. If that lasts, check that one runs with policies switched on.
        </Notice>
      )}
      {problems.map((problem) => (
        <Notice key={problem} tone="bad">
          {problem}
        </Notice>
      ))}
      {frozen && <Notice tone="warn">{sentence(frozen)}</Notice>}
      <div class="split">
        <div>
          {limit !== undefined && <Runs title="Holding a place" runs={holding} total={active} />}
          {limit !== undefined && <Runs title="In line" runs={waiting} total={queued} />}
          <Card title="Errands">
            {errandCount > 0 ? (
              <ErrandLinks to={errands} total={errandCount} />
            ) : (
              <Empty title="It selects no errand that is shown here" />
            )}
          </Card>
        </div>
        <aside>
          <Card title="Details">
            <dl class="body">
              <Fact title="Namespaces">{namespaceSelector ? <code>{namespaceSelector}</code> : "All"}</Fact>
              <Fact title="Errands">{selector ? <code>{selector}</code> : "All"}</Fact>
              <Fact title="Limit">{limit === undefined ? "None" : `${limit} at once`}</Fact>
              <Fact title="Runs">{limit !== undefined && isApplied && `${active} active, ${queued} queued`}</Fact>
            </dl>
          </Card>
          {freezes.length > 0 && <Freezes of={freezes} />}
        </aside>
      </div>
    </>
  );
}

/** `total` is the operator's count, which has the runs that the reader may not see too. */
function Runs({ title, runs, total }: { title: string; runs: readonly RunSummary[]; total: number }): JSX.Element {
  const others = total - runs.length;
  return (
    <Card title={title}>
      {runs.length > 0 && <RunList runs={runs} qualified />}
      {(others > 0 || runs.length === 0) && (
        <p class="body soft">{others > 0 ? `${count(others, "run")} not shown here.` : "No run."}</p>
      )}
    </Card>
  );
}
