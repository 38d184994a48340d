/** What every page has at hand: the errands as they change, and the clock. */
import { type DefinitionSummary, keyOf } from "../client/types.js";
import { SECOND } from "../model/time.js";
import type { DashboardScope, OverviewMessage } from "../server/protocol.js";
import { cell } from "./cell.js";
import { type CallError, listen } from "./server-link.js";

export interface Outage {
  readonly since: string;
  readonly message: string;
}

export interface Live {
  /** Absent until the server first answers. */
  readonly scope?: DashboardScope;
  readonly definitions: ReadonlyMap<string, DefinitionSummary>;
  /** Goes up when the runs that wait for approval may have changed. */
  readonly approvalsVersion: number;
  /** Between this page and the server. */
  readonly error?: CallError;
  /** There, or between the server and the cluster. */
  readonly outage?: Outage;
}

export const live = cell<Live>({ definitions: new Map(), approvalsVersion: 0 });
export const clock = cell(Date.now());

export function goLive(): void {
  setInterval(() => clock.set(Date.now()), SECOND);
  listen<OverviewMessage>(() => "/overview", {
    onMessages(messages) {
      const before = live.get();
      let [scope, definitions] = [before.scope, new Map(before.definitions)];
      for (const message of messages) {
        if (message.scope) [scope, definitions] = [message.scope, new Map()];
        for (const summary of message.changed) definitions.set(keyOf(summary), summary);
        for (const ref of message.removed) definitions.delete(keyOf(ref));
      }
      const approvalsVersion = before.approvalsVersion + messages.filter((it) => it.approvalsChanged).length;
      live.set({ scope, definitions, approvalsVersion, outage: outageOf(messages.at(-1)?.problem) });
    },
    onError: (error) => live.set({ ...live.get(), error, outage: outageOf(error.message) }),
  });
}

function outageOf(message: string | undefined): Outage | undefined {
  return message ? { since: live.get().outage?.since ?? new Date().toISOString(), message } : undefined;
}
