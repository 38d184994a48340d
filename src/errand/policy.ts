/** An ErrandPolicy as a policy. */

import type { PolicySpec, PolicyStatus } from "../api/errand/errand-policy.js";
import { type ErrandPolicy, errandPolicies } from "../api/errand/resources.js";
import { cronCalendar } from "../calendar/calendar.js";
import { parseExpression } from "../calendar/standard/expression.js";
import { zoneNamed } from "../calendar/zone.js";
import type { PolicyDialect } from "../dialects/contract/dialect.js";
import { freezeAt } from "../engine/admission/policies.js";
import { perObject } from "../model/memoize.js";
import type { FreezeTimes, Policy } from "../model/policy.js";
import { type FieldError, fieldError } from "../model/result.js";
import { parseTime } from "../model/time.js";
import { conditionsOf } from "./conditions.js";
import { expandHashes, UNKNOWN_ZONE } from "./definition/calendar.js";
import { millisecondsOf } from "./run/work.js";

type FreezeSpec = NonNullable<PolicySpec["freezes"]>[number];

const readPolicy = perObject(({ metadata: { name }, spec: { freezes = [], ...rules } }: ErrandPolicy): Policy => {
  const read = freezes.map((freeze, place) => ({
    name: freeze.name,
    ...timesOf(freeze, `spec.freezes[${place}]`, name),
  }));
  return { name, ...rules, freezes: read };
});

function timesOf(
  { from, until, cron, duration, timeZone = "UTC" }: FreezeSpec,
  field: string,
  seed: string,
): FreezeTimes {
  const unreadable = (part: string, text: string | undefined, problem: string): FreezeTimes => ({
    kind: "unreadable",
    problem: fieldError(`${field}.${part}`, `${JSON.stringify(text)}: ${problem}`),
  });
  if (cron === undefined) {
    const [start, end] = [parseTime(from), parseTime(until)];
    if (start !== undefined && end !== undefined) return { kind: "once", from: start, until: end };
    return start === undefined ? unreadable("from", from, "not a time") : unreadable("until", until, "not a time");
  }
  const [zone, parsed] = [zoneNamed(timeZone), parseExpression(expandHashes(cron, seed))];
  if (!zone) return unreadable("timeZone", timeZone, UNKNOWN_ZONE);
  if (parsed.kind === "invalid") return unreadable("cron", cron, parsed.why.message);
  return { kind: "recurring", starts: cronCalendar([parsed.value], zone), durationMs: millisecondsOf(duration) ?? 0 };
}

export function policyProblems(object: ErrandPolicy): FieldError[] {
  return readPolicy(object).freezes.flatMap((freeze) => (freeze.kind === "unreadable" ? freeze.problem : []));
}

export const errandPolicyDialect: PolicyDialect<ErrandPolicy> = {
  resource: errandPolicies,
  read: readPolicy,
  render(object, { install, active, queued }, now): PolicyStatus {
    const condition = conditionsOf(object, now);
    const [problem] = policyProblems(object);
    const frozen = freezeAt([readPolicy(object)], now)?.why;
    const others = object.status?.installs?.filter(({ name }) => name !== install) ?? [];
    return {
      observedGeneration: object.metadata.generation ?? 0,
      conditions: [
        problem === undefined
          ? condition("Ready", true, { reason: "Valid", message: "The spec is valid" })
          : condition("Ready", false, {
              reason: "InvalidFreeze",
              message: `${problem.message}. Until then it is in force`,
            }),
        condition("Frozen", frozen !== undefined, frozen ?? { reason: "NotFrozen", message: "" }),
      ],
      installs: [...others, { name: install, active, queued }].sort((a, b) => (a.name < b.name ? -1 : 1)),
    };
  },
};
