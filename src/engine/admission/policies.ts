/** What policies mean for a run: more gates, and freezes. */
import type { Gate } from "../../model/plan.js";
import { type FreezeTimes, type Policy, policyGateKey } from "../../model/policy.js";
import type { Reason } from "../../model/result.js";
import { selects } from "../../model/selector.js";
import { formatTime, type Instant } from "../../model/time.js";

type Labels = Readonly<Record<string, string>> | undefined;

export const FROZEN = "Frozen";
/** More than a day of stretches that begin each minute. */
const MOST_IN_A_ROW = 1500;

export function appliesTo({ namespaceSelector, selector }: Policy, namespace: Labels, definition: Labels): boolean {
  return selects(namespaceSelector, namespace) && selects(selector, definition);
}

export function gatesOf(policies: readonly Policy[]): Gate[] {
  return policies.flatMap(({ name, limit }): Gate | [] => {
    if (limit === undefined) return [];
    const label = `ErrandPolicy ${name} (limit ${limit})`;
    return { key: policyGateKey(name), label, reason: "PolicyLimit", limit, whenFull: "wait", clusterWide: true };
  });
}

/** The first stretch of a freeze that has not ended by `at`. */
export function stretchAfter(freeze: FreezeTimes, at: Instant): { from: Instant; until?: Instant } | undefined {
  if (freeze.kind === "unreadable") return { from: 0 };
  if (freeze.kind === "once") return at < freeze.until ? { from: freeze.from, until: freeze.until } : undefined;
  const from = freeze.starts.next(at - freeze.durationMs);
  return from === undefined ? undefined : { from, until: from + freeze.durationMs };
}

/** A freeze that is in force at `at`. Another may follow at `until`, and the message says when none does. */
export function freezeAt(policies: readonly Policy[], at: Instant): { why: Reason; until?: Instant } | undefined {
  const first = stretchAt(policies, at);
  if (!first) return undefined;
  const { label, until } = first;
  const told = (rest: string): Reason => ({ reason: FROZEN, message: `${label} ${rest}` });
  if (until === undefined) return { why: told("cannot be read, and holds until it is mended") };
  let end: Instant | undefined = until;
  let lasts = "lasts";
  for (let left = MOST_IN_A_ROW; end !== undefined && left > 0; left--) {
    const next = stretchAt(policies, end);
    if (!next) return { why: told(`${lasts} until ${formatTime(end)}`), until };
    if (next.label !== label) lasts = "and those that follow it last";
    end = next.until;
  }
  return { why: told("is followed by others, with no end in sight"), until };
}

function stretchAt(policies: readonly Policy[], at: Instant): { label: string; until?: Instant } | undefined {
  for (const policy of policies) {
    for (const freeze of policy.freezes) {
      const stretch = stretchAfter(freeze, at);
      if (stretch && stretch.from <= at)
        return { label: `Freeze ${freeze.name} of ErrandPolicy ${policy.name}`, until: stretch.until };
    }
  }
  return undefined;
}
