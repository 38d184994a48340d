/** Notifications wait in `status.outbox`, put there by the write that stores what they tell of. */
import type { KubeObject } from "../kube/objects.js";
import { isRecord } from "./json.js";
import { shortHash } from "./names.js";
import { formatTime, type Instant } from "./time.js";

export const CHANNEL_FORMATS = ["cloudevents", "slack", "teams", "email", "pagerduty", "ping"] as const;
export type ChannelFormat = (typeof CHANNEL_FORMATS)[number];

export interface ChannelFormats {
  /** Undefined if the operator has no such channel. */
  formatOf(name: string): ChannelFormat | undefined;
}

/** These take no list of events. They are told how an errand stands, by announcements that have `alarm`. */
export function followsAlarms(format: ChannelFormat | undefined): boolean {
  return format === "pagerduty" || format === "ping";
}

/** Something to tell one of the operator's channels. */
export interface Announcement {
  readonly channel: string;
  /** As in a CloudEvent. */
  readonly type: string;
  readonly source: string;
  readonly subject?: string;
  readonly data: Readonly<Record<string, unknown>>;
  /** The same for people, as plain text. */
  readonly text: string;
  /** It says how its object stands, so it supersedes the object's earlier ones to the channel. */
  readonly alarm?: "raise" | "clear";
}

/** An announcement that is stored and not yet delivered. A stored format. */
export interface Notification extends Announcement {
  readonly id: string;
  readonly time: string;
}

/** Beyond this the oldest notifications no longer survive a crash. */
export const MAX_NOTIFICATIONS = 64;

export function outboxOf({ status }: KubeObject): Notification[] {
  return isRecord(status) && Array.isArray(status.outbox) ? status.outbox.filter(isNotification) : [];
}

/** The status to store over `object`: as rendered, with the notifications that wait and the new ones. */
export function withOutbox(status: unknown, object: KubeObject, news: readonly Announcement[], now: Instant): unknown {
  // Only one write can succeed over this version, so no two notifications share an id.
  const { uid, resourceVersion } = object.metadata;
  const notifications = news.map((announcement, place) => ({
    ...announcement,
    id: shortHash(`${uid}/${resourceVersion}/${place}`, 32),
    time: formatTime(now),
  }));
  const isSuperseded = ({ alarm, channel }: Notification): boolean =>
    alarm !== undefined && news.some((newer) => newer.alarm && newer.channel === channel);
  const waiting = outboxOf(object).filter((notification) => !isSuperseded(notification));
  const all = [...waiting, ...notifications];
  // There is one alarm at most for each channel, and a backlog for another channel must not push it out.
  const outbox = all.filter(({ alarm }, place) => alarm || place >= all.length - MAX_NOTIFICATIONS);
  return isRecord(status) && outbox.length > 0 ? { ...status, outbox } : status;
}

function isNotification(value: unknown): value is Notification {
  const fields = ["id", "time", "channel", "type", "source", "text"];
  return isRecord(value) && fields.every((field) => typeof value[field] === "string");
}
