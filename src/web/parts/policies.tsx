import type { JSX } from "preact";
import type { FreezeStretch } from "../../client/policies.js";
import { keyOf, type Ref } from "../../client/types.js";
import { SECOND } from "../../model/time.js";
import type { PolicyAnswer } from "../../server/protocol.js";
import { pathOf } from "../address.js";
import { type Answer, clock, live, useAnswer } from "../live.js";
import { Card } from "./blocks.js";
import { Badge } from "./status.js";
import { exactly } from "./time.js";

const REFRESH_MS = 5 * SECOND;

export function usePolicies(): Answer<PolicyAnswer[]> {
  return useAnswer<PolicyAnswer[]>("/policies", Math.floor(clock.use() / REFRESH_MS), SECOND);
}

/** Left out when there are none. */
export function PolicyCard(): JSX.Element | null {
  const { value: policies = [] } = usePolicies();
  if (policies.length === 0) return null;
  return (
    <Card title="Policies">
      <ul class="body">
        {policies.map(({ name, limit, active, problems }) => (
          <li key={name}>
            <a href={`/policies/${encodeURIComponent(name)}`}>{name}</a>{" "}
            {limit !== undefined && (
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

export function ErrandLinks({ to }: { to: readonly Ref[] }): JSX.Element {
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
    </ul>
  );
}
