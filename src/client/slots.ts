/** Which slots of a schedule get no run, and why. */

import { datesIn, whyExcepted } from "../errand/definition/except.js";
import { hasStatus } from "../kube/errors.js";
import { configMaps } from "../kube/objects.js";
import type { Reason } from "../model/result.js";
import { type Instant, parseTime } from "../model/time.js";
import type { Cluster } from "./cluster.js";
import type { Policies } from "./policies.js";
import type { DefinitionSummary } from "./types.js";

export interface Skips {
  /** The reason is `Excepted`, `Frozen` or `Suspended`. */
  whySkipped(slot: Instant): Reason | undefined;
  /** Says which excepted days are not known. */
  readonly doubt?: string;
  /** The policies with freezes that no operator has seen. They skip no slot. */
  readonly unseen: readonly string[];
}

export async function skipsOf({ client }: Cluster, policies: Policies, summary: DefinitionSummary): Promise<Skips> {
  const { namespace, triggers, suspendedUntil } = summary;
  const { timeZone = "UTC", except: { dates = [], configMap } = {} } = triggers.schedule ?? {};
  const more =
    configMap &&
    (await client.get(configMaps, { namespace, name: configMap.name }).then(
      (config) => datesIn(config, configMap.key),
      (error: unknown) => (hasStatus(error, 403) ? undefined : Promise.reject(error)),
    ));
  const days = [...dates, ...(more?.kind === "ok" ? more.value : [])];
  const applying = await policies.applyingTo(summary);
  const suspension: Reason = { reason: "Suspended", message: `It is suspended until ${suspendedUntil}` };
  const [now, resumesAt] = [Date.now(), parseTime(suspendedUntil) ?? 0];
  return {
    whySkipped: (slot) =>
      whyExcepted(slot, timeZone, days) ??
      policies.freezeAt(applying, slot) ??
      (now < slot && slot < resumesAt ? suspension : undefined),
    unseen: applying.filter((policy) => policy.freezes.length > 0 && !policies.isSeen(policy)).map(({ name }) => name),
    doubt:
      configMap && more?.kind !== "ok"
        ? `ConfigMap ${configMap.name}, with the excepted days, ${more?.why.message ?? "is closed to you"}`
        : undefined,
  };
}
