/**
 * Kubernetes events and notifications for a change of status. Events are recorded after the write. Notifications are
 * stored by that same write, in `status.outbox`, so a crash loses none.
 */

import type { ClusterReader } from "../../model/cluster-reader.js";
import type { Event } from "../../model/event.js";
import type { Announcement } from "../../model/outbox.js";
import type { Reason } from "../../model/result.js";
import type { Run, Trigger } from "../../model/run.js";

export interface RunReporting<O, Work> {
  events(object: O, before: Run<Work>, after: Run<Work>): readonly Event[];
  announce?(object: O, before: Run<Work>, after: Run<Work>, cluster: ClusterReader): readonly Announcement[];
}

export interface DefinitionReporting<O> {
  events(before: O, after: O, happenings: readonly Happening[]): readonly Event[];
  announce?(before: O, after: O, happenings: readonly Happening[]): readonly Announcement[];
}

/** What one reconcile of a definition did that its status does not show. */
export type Happening =
  | { readonly kind: "spawned"; readonly trigger: Trigger; readonly name: string }
  | { readonly kind: "skipped"; readonly trigger: Trigger; readonly why: Reason }
  | { readonly kind: "missed"; readonly count: number; readonly obstacle?: string }
  | { readonly kind: "keyLost" };
