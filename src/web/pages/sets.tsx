import type { JSX } from "preact";
import type { SetSummary } from "../../client/sets.js";
import type { DefinitionSummary } from "../../client/types.js";
import { count, sentence } from "../../client/words.js";
import type { SetAnswer } from "../../server/protocol.js";
import { pathOf, useTitle } from "../address.js";
import { useData } from "../load.js";
import { Card, Empty, Fact, Heading, NoData, Notice, WithData } from "../parts/blocks.js";
import { ErrandLinks } from "../parts/policies.js";
import { Badge } from "../parts/status.js";
import { When } from "../parts/time.js";

export function SetsPage(): JSX.Element {
  useTitle("Sets");
  const data = useData<SetSummary[]>("/sets");
  const row = (set: SetSummary): JSX.Element => (
    <li key={set.name}>
      <Badge status={set.state} /> <a href={`/sets/${set.name}`}>{set.name}</a>
      <p class="soft">{tallyOf(set)}</p>
    </li>
  );
  return (
    <>
      <h1 class="unseen">Sets</h1>
      <WithData of={data}>
        {(sets) => (
          <Card title="Sets">
            {sets.length > 0 ? <ul class="body">{sets.map(row)}</ul> : <Empty title="No sets yet" />}
          </Card>
        )}
      </WithData>
    </>
  );
}

export function SetPage({ name }: { name: string }): JSX.Element {
  useTitle(name);
  const data = useData<SetAnswer>(`/sets/${name}`);
  if (!data.value) return <NoData of={data} level={1} />;
  const set = data.value;
  const { state, message, exceptions, members, memberCount } = set;
  const unnamed = set.namespaces - set.ready - exceptions.length;
  const trail = (
    <>
      <a href="/sets">Sets</a> / ErrandSet
    </>
  );
  return (
    <>
      <Heading title={set.name} trail={trail} badge={<Badge status={state} />} />
      {state !== "Ready" && <Notice tone={state === "Stalled" ? "bad" : "plain"}>{sentence(message)}</Notice>}
      <div class="split">
        <div>
          {exceptions.length > 0 && (
            <Card title="Not ready">
              <ul class="body">
                {exceptions.map(({ namespace, state, message }) => (
                  <li key={namespace}>
                    <Badge status={state} />{" "}
                    <a href={pathOf("errands", { dialect: "errand", namespace, name: set.name })}>{namespace}</a>
                    <p class="soft">{sentence(message)}</p>
                  </li>
                ))}
                {unnamed > 0 && <li class="soft">And {unnamed} more.</li>}
              </ul>
            </Card>
          )}
          <Card title="Members">
            {memberCount > 0 ? (
              <ErrandLinks to={members} total={memberCount} />
            ) : (
              <Empty title="No member is shown here" />
            )}
          </Card>
        </div>
        <aside>
          <Card title="Details">
            <dl class="body">
              <Fact title="Namespaces">
                <code>{set.namespaceSelector}</code>
              </Fact>
              <Fact title="Standing">{tallyOf(set)}</Fact>
              <Fact title="Runs">{set.hasTriggers ? "Each member has its own triggers" : "Only when asked"}</Fact>
              <Fact title="Created">
                <When time={set.createTime} />
              </Fact>
            </dl>
          </Card>
        </aside>
      </div>
    </>
  );
}

function tallyOf({ namespaces, ready, pending, failing, suspended, conflicts }: SetSummary): string {
  const others = Object.entries({ pending, failing, suspended, "in conflict": conflicts }).filter(([, n]) => n > 0);
  return [`${ready} of ${count(namespaces, "namespace")} ready`, ...others.map(([state, n]) => `${n} ${state}`)].join(
    ", ",
  );
}

/** The label of the set that keeps an errand. */
export function setOf({ labels }: DefinitionSummary): string | undefined {
  return labels?.["errand.dev/set"];
}
