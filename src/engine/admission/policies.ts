/** What policies mean for a run: more gates, and freezes. */
import type { Gate } from "../../model/plan.js";
import { type FreezeTimes, type Policy, policyGateKey } from "../../model/policy.js";
import type { Reason } from "../../model/result.js";
import { selects } from "../../model/selector.js";
import { formatTime, type Instant } from "../../model/time.js";

type Labels = Readonly<Record<string, string>> | undefined;

export const FROZEN = "Frozen";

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

/** A freeze that is in force at `at`. Another may follow at `until`. */
export function freezeAt(policies: readonly Policy[], at: Instant): { why: Reason; until?: Instant } | undefined {
  for (const policy of policies) {
    for (const freeze of policy.freezes) {
      const stretch = stretchAfter(freeze, at);
      if (!stretch || stretch.from > at) continue;
      const { until } = stretch;
      const end =
        until === undefined ? "cannot be read, and holds until it is mended" : `lasts until ${formatTime(until)}`;
      return { why: { reason: FROZEN, message: `Freeze ${freeze.name} of ErrandPolicy ${policy.name} ${end}` }, until };
    }
  }
  return undefined;
}
