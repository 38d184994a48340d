/**
 * What PagerDuty and a dead-man's switch are told. It all goes through the Errand's own outbox, and none through a run's:
 * only one object's writes have an order that survives a crash, and a resolve that came late would hide a failure.
 */

import { DEFAULT_EVENTS } from "../../api/errand/limits.js";
import { type Errand, hasTriggers } from "../../api/errand/resources.js";
import type { DefinitionView } from "../../dialects/contract/definitions.js";
import { countsForAlarms } from "../../engine/triggers/alarms.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import type { Event } from "../../model/event.js";
import { type Announcement, followsAlarms } from "../../model/outbox.js";
import type { Run } from "../../model/run.js";
import type { LogicalTime } from "../../model/time.js";
import { HOUR } from "../../model/time.js";
import { announcementOf, announcementsOf } from "./announce.js";

/** A channel that is added later must not take an old success for a sign of life. */
const RECENT_MS = HOUR;

const finishOf = ({ state }: Run): LogicalTime => state.finish?.logicalTime ?? 0;

function alarmChannelsOf({ spec }: Errand, { channels }: DefinitionView): string[] {
  return spec.notify?.map(({ channel }) => channel).filter((name) => followsAlarms(channels.formatOf(name))) ?? [];
}

/** The runs that have failed or cleared the alarms since the channels were last told, oldest first. */
function unannounced({ spec, status }: Errand, { runs }: DefinitionView): Run[] {
  const clears = (run: Run): boolean =>
    run.state.phase === "Succeeded" && countsForAlarms(run, { alarmsFollowTriggers: hasTriggers(spec.triggers) });
  return runs
    .filter((run) => finishOf(run) > (status?.memory?.announced ?? 0) && (run.state.phase === "Failed" || clears(run)))
    .sort((a, b) => finishOf(a) - finishOf(b));
}

/** For `memory.announced`, which the same write stores as the announcements. */
export function announcedUpTo(errand: Errand, view: DefinitionView): LogicalTime | undefined {
  const newest = alarmChannelsOf(errand, view).length > 0 ? unannounced(errand, view).at(-1) : undefined;
  return newest ? finishOf(newest) : errand.status?.memory?.announced;
}

/** All that one write of an Errand's status tells its channels. */
export function errandAnnouncements(
  before: Errand,
  after: Errand,
  events: readonly Event[],
  view: DefinitionView,
  cluster: Pick<ClusterReader, "keyId" | "now">,
): Announcement[] {
  const lacksChannel = view.standing.readiness.why.reason === "ChannelNotFound";
  const isWanted = ({ channel, data }: Announcement): boolean => {
    const format = view.channels.formatOf(channel);
    // A channel that is added later need not hear that it was missing.
    return format ? !followsAlarms(format) : !(lacksChannel && data.event === "Stalled");
  };
  return [...announcementsOf(after, events).filter(isWanted), ...alarmsOf(before, events, view, cluster)];
}

/** `errand` is as it is stored. Each channel gets only the latest news, which would supersede the rest anyway. */
function alarmsOf(
  errand: Errand,
  events: readonly Event[],
  view: DefinitionView,
  { keyId: install, now }: Pick<ClusterReader, "keyId" | "now">,
): Announcement[] {
  const channels = alarmChannelsOf(errand, view);
  if (channels.length === 0) return [];
  const ended = unannounced(errand, view);
  const [newest, success] = [ended.at(-1), ended.findLast(({ state }) => state.phase === "Succeeded")];
  const raised = events.findLast(({ reason }) => DEFAULT_EVENTS.some((event) => event === reason));

  return channels.flatMap((channel) => {
    const tell = (alarm: "raise" | "clear", event: { reason: string; message: string }, run?: Run): Announcement[] => {
      const announcement = announcementOf(errand, channel, event, run);
      return [{ ...announcement, alarm, data: { ...announcement.data, install } }];
    };
    const tellOf = (run: Run): Announcement[] =>
      tell(
        run === success ? "clear" : "raise",
        { reason: run.state.phase, message: run.state.why?.message ?? "" },
        run,
      );
    if (view.channels.formatOf(channel) === "ping")
      return success && now - (success.state.finish?.at ?? 0) < RECENT_MS ? tellOf(success) : [];
    if (newest && (newest !== success || !raised)) return tellOf(newest);
    return raised ? tell("raise", raised) : [];
  });
}
