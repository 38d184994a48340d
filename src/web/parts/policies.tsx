import type { JSX } from "preact";
import type { FreezeStretch } from "../../client/policies.js";
import { keyOf, type Ref } from "../../client/types.js";
import type { PolicyList } from "../../server/protocol.js";
import { pathOf } from "../address.js";
import { live } from "../live.js";
import { useData } from "../load.js";
import { Card, Failure } from "./blocks.js";
import { Badge } from "./status.js";
import { exactly } from "./time.js";

/** Left out when there are none. */
export function PolicyCard(): JSX.Element | null {
  const data = useData<PolicyList>("/policies");
  const policies = data.value ?? [];
  if (data.state === "failed") return <Failure error={data.error} />;
  if (policies.length === 0) return null;
  return (
    <Card title="Policies">
      <ul class="body">
        {policies.map(({ name, limit, active, isApplied, problems }) => (
          <li key={name}>
            <a href={`/policies/${encodeURIComponent(name)}`}>{name}</a>{" "}
            {!isApplied && <span class="soft">No operator applies it</span>}
            {isApplied && limit !== undefined && (
              <span class="soft">
                {active} of {limit} places taken
              </span>
            )}{" "}
            {problems.length > 0 && <Badge status="Stalled" />}
          </li>
        ))}
      </ul>
    </Card>
  );
}

export function Freezes({ of }: { of: readonly FreezeStretch[] }): JSX.Element {
  return (
    <Card title="Freezes">
      <ul class="body">
        {of.map(({ policy, name, from, until }) => (
          <li key={`${policy} ${name} ${from}`}>
            <b>{name}</b> <span class="soft">of {policy}</span>
            <p class="soft">
              {until ? `${exactly(from)} to ${exactly(until)}` : "It cannot be read, and holds until it is mended."}
            </p>
          </li>
        ))}
      </ul>
    </Card>
  );
}

export function ErrandLinks({ to, total }: { to: readonly Ref[]; total: number }): JSX.Element {
  const { definitions } = live.use();
  return (
    <ul class="body">
      {to.map((ref) => {
        const state = definitions.get(keyOf(ref))?.state;
        return (
          <li key={keyOf(ref)}>
            {state && <Badge status={state} />}{" "}
            <a href={pathOf("errands", ref)}>
              {ref.namespace} / {ref.name}
            </a>
          </li>
        );
      })}
      {total > to.length && <li class="soft">And {(total - to.length).toLocaleString()} more.</li>}
    </ul>
  );
}
