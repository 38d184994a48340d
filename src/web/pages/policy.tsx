import type { JSX } from "preact";
import { sentence } from "../../client/words.js";
import { useTitle } from "../address.js";
import { Card, Empty, Fact, Heading, Loading, Notice } from "../parts/blocks.js";
import { ErrandLinks, Freezes, usePolicies } from "../parts/policies.js";

export function PolicyPage({ name }: { name: string }): JSX.Element {
  useTitle(name);
  const { value, error } = usePolicies();
  if (!value) return <Loading error={error} />;
  const policy = value.find((it) => it.name === name);
  if (!policy) return <Empty title="Not found">There is no ErrandPolicy {name} that you may see.</Empty>;
  const { namespaceSelector, selector, limit, active, queued, frozen, problems, freezes, errands } = policy;
  const trail = (
    <>
      <a href="/calendar">Calendar</a> / ErrandPolicy
    </>
  );
  return (
    <>
      <Heading title={name} trail={trail} badge={null} />
      {problems.map((problem) => (
        <Notice key={problem} tone="bad">
          {problem}
        </Notice>
      ))}
      {frozen && <Notice tone="warn">{sentence(frozen)}</Notice>}
      <div class="split">
        <Card title="Errands">
          {errands.length > 0 ? (
            <ErrandLinks to={errands} />
          ) : (
            <Empty title="It selects no errand that is shown here" />
          )}
        </Card>
        <aside>
          <Card title="Details">
            <dl class="body">
              <Fact title="Namespaces">{namespaceSelector ? <code>{namespaceSelector}</code> : "All"}</Fact>
              <Fact title="Errands">{selector ? <code>{selector}</code> : "All"}</Fact>
              <Fact title="Limit">{limit === undefined ? "None" : `${limit} at once`}</Fact>
              <Fact title="Runs">{limit !== undefined && `${active} active, ${queued} queued`}</Fact>
            </dl>
          </Card>
          {freezes.length > 0 && <Freezes of={freezes} />}
        </aside>
      </div>
    </>
  );
}
