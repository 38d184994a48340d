/** A notification in each channel's format. A task chooses its own failure message, so no text may become markup. */
import { shortHash } from "../model/names.js";
import type { Notification } from "../model/outbox.js";
import { type HttpChannel, percentEncode } from "./channels.js";

interface HttpPayload {
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string;
}

const ERRAND_SOURCE = /^\/apis\/errand\.dev\/\w+\/namespaces\/([^/]+)\/errands\/([^/]+)$/;
const MAX_PAGERDUTY_SUMMARY = 1024;
const MAX_PAGERDUTY_KEY = 255;
/** Teams takes 28 KB a message, and JSON can spell one character with six bytes. */
const MAX_TEAMS_TEXT = 2500;

/**
 * Adds the dashboard's link as a notification is sent, so that none is stored with an address that may change. Those of
 * other dialects keep the form that their receivers know.
 */
export function withLink(notification: Notification, serverUrl: string | undefined): Notification {
  const { source, subject: run, data } = notification;
  const [, namespace, errand] = ERRAND_SOURCE.exec(source) ?? [];
  if (!namespace || !serverUrl) return notification;
  const url = new URL(`/${run ? "runs" : "errands"}/errand/${namespace}/${run ?? errand}`, serverUrl).href;
  return { ...notification, data: { ...data, url } };
}

export function payloadOf(notification: Notification, channel: HttpChannel): HttpPayload {
  switch (channel.format) {
    case "cloudevents":
      return cloudEvent(notification);
    case "slack":
      return json(slackMessage(notification));
    case "teams":
      return json(teamsMessage(notification));
    case "pagerduty":
      return json(pagerDutyEvent(notification, channel));
    case "ping":
      return { headers: { "content-type": "text/plain; charset=utf-8" }, body: textOf(notification) };
  }
}

/** The subject holds only names, and so nothing that a task or a requester has written. */
export function mailOf(notification: Notification): { subject: string; text: string } {
  const { type, data } = notification;
  const steps = Array.isArray(data.failedSteps) ? ` in step ${data.failedSteps.join(", ")}` : "";
  const subject = data.errand ? `Errand ${data.namespace}/${data.errand}: ${data.event}${steps}` : type;
  return { subject, text: `${textOf(notification)}\n` };
}

function json(body: unknown): HttpPayload {
  return { headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
}

function textOf({ text, data: { url } }: Notification): string {
  return url ? `${text}\n${url}` : text;
}

/** To at most `bytes` of UTF-8, which also satisfies a limit in characters. */
function cut(text: string, bytes: number): string {
  if (Buffer.byteLength(text) <= bytes) return text;
  return `${text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(bytes - 3)).read)}…`;
}

/** The HTTP binding's binary mode. Inner spaces stay: only Keptn's types have one, and its receivers match on that. */
function cloudEvent({ id, time, type, source, subject, data }: Notification): HttpPayload {
  const attributes = Object.entries({ specversion: "1.0", id, time, type, source, ...(subject && { subject }) });
  const encoded = attributes.map(([name, value]) => [
    `ce-${name}`,
    value.replace(/[^ -~]|["%]|^ | $/gu, percentEncode),
  ]);
  const { headers, body } = json(data);
  return { headers: { ...Object.fromEntries(encoded), ...headers }, body };
}

function slackMessage(notification: Notification): object {
  const text = textOf(notification).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return { text, mrkdwn: false, parse: "none", unfurl_links: false, unfurl_media: false };
}

/** A TextRun, unlike a TextBlock, reads no Markdown. It does expand `{{DATE(...)}}`, so a run ends inside those braces. */
function teamsMessage({ text, data: { url } }: Notification): object {
  const runs = cut(text, MAX_TEAMS_TEXT).split(/(?<=\{)(?=\{(?:DATE|TIME)\()/);
  const content = {
    $schema: "http://adaptivecards.io/schemas/adaptive-card.json",
    type: "AdaptiveCard",
    version: "1.2",
    body: [{ type: "RichTextBlock", inlines: runs.map((run) => ({ type: "TextRun", text: run })) }],
    actions: url ? [{ type: "Action.OpenUrl", title: "Open in Errand", url }] : [],
    msteams: { width: "Full" },
  };
  return { type: "message", attachments: [{ contentType: "application/vnd.microsoft.card.adaptive", content }] };
}

/** Events API v2. */
function pagerDutyEvent({ alarm, source, time, text, data }: Notification, channel: HttpChannel): object {
  const { url, ...details } = data;
  const errand = source.replace(ERRAND_SOURCE, "$1/$2");
  // Clusters that share a service and an errand's name must not resolve each other's incidents.
  const key = `errand/${errand}/${data.install}`;
  const event = {
    routing_key: channel.routingKey,
    dedup_key: key.length > MAX_PAGERDUTY_KEY ? `errand/${shortHash(key, 32)}` : key,
  };
  if (alarm === "clear") return { ...event, event_action: "resolve" };
  return {
    ...event,
    event_action: "trigger",
    payload: {
      summary: cut(text.replace(/\s+/g, " "), MAX_PAGERDUTY_SUMMARY),
      source: errand,
      severity: channel.severity,
      timestamp: time,
      class: data.event,
      custom_details: details,
    },
    links: url ? [{ href: url, text: "Open in Errand" }] : [],
  };
}
