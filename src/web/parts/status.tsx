/** Each state has a word and a shape as well as a colour. */

import type { JSX } from "preact";
import type { SetException, SetSummary } from "../../client/sets.js";
import type { AttemptSummary, DefinitionSummary, Phase, State } from "../../client/types.js";
import { pathOf } from "../address.js";
import { Icon, type IconName } from "./icon.js";

export type BadgeStatus = State | Phase | AttemptSummary["phase"] | SetSummary["state"] | SetException["state"];
export type Tone = "good" | "bad" | "busy" | "warn" | "plain";

export const LOOKS: Readonly<Record<BadgeStatus, { tone: Tone; icon: IconName }>> = {
  Succeeded: { tone: "good", icon: "check" },
  Ready: { tone: "good", icon: "check" },
  Reconciling: { tone: "warn", icon: "hourglass" },
  Conflict: { tone: "bad", icon: "warning" },
  Failing: { tone: "bad", icon: "cross" },
  Failed: { tone: "bad", icon: "cross" },
  Stalled: { tone: "bad", icon: "warning" },
  Lost: { tone: "bad", icon: "warning" },
  Running: { tone: "busy", icon: "spinner" },
  Overdue: { tone: "warn", icon: "clock" },
  Waiting: { tone: "warn", icon: "hourglass" },
  Queued: { tone: "warn", icon: "hourglass" },
  Pending: { tone: "warn", icon: "hourglass" },
  Suspended: { tone: "plain", icon: "pause" },
  Canceled: { tone: "plain", icon: "stop" },
  Stopped: { tone: "plain", icon: "stop" },
  Skipped: { tone: "plain", icon: "skip" },
  Idle: { tone: "plain", icon: "dash" },
};

export function Badge({ status }: { status: BadgeStatus }): JSX.Element {
  const { tone, icon } = LOOKS[status];
  return (
    <span class={`badge ${tone}`}>
      <Icon name={icon} />
      {status}
    </span>
  );
}

/** The newest is on the right. The keyboard reaches these runs on the errand's page. */
export function Strip({ of }: { of: DefinitionSummary }): JSX.Element {
  return (
    <span class="strip">
      {of.recent.toReversed().map(({ name, phase }) => (
        <a
          key={name}
          class={LOOKS[phase].tone}
          href={pathOf("runs", { ...of, name })}
          tabIndex={-1}
          title={`${name}: ${phase}`}
        >
          <Icon name={LOOKS[phase].icon} />
        </a>
      ))}
    </span>
  );
}
