import type { Notification } from "../model/outbox.js";

export type Format = "cloudevents" | "slack";

interface Payload {
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string;
}

export function payloadOf(notification: Notification, format: Format): Payload {
  return format === "slack" ? slackMessage(notification) : cloudEvent(notification);
}

/** The HTTP binding's binary mode. Inner spaces stay: only Keptn's types have one, and its receivers match on that. */
function cloudEvent({ id, time, type, source, subject, data }: Notification): Payload {
  const attributes = Object.entries({ specversion: "1.0", id, time, type, source, ...(subject && { subject }) });
  const headers = attributes.map(([name, value]) => [
    `ce-${name}`,
    value.replace(/[^ -~]|["%]|^ | $/gu, percentEncode),
  ]);
  return {
    headers: { ...Object.fromEntries(headers), "content-type": "application/json" },
    body: JSON.stringify(data),
  };
}

/** For an attribute that a channel's own headers add. What is already encoded stays so. */
export function encodeAttribute(value: string): string {
  return value.replace(/[^!-~]|"|%(?![0-9A-Fa-f]{2})/gu, percentEncode);
}

function percentEncode(text: string): string {
  return Buffer.from(text).toString("hex").toUpperCase().replace(/../g, "%$&");
}

/** A task chooses its own failure message, so nothing in the text may become a mention, a link or markup. */
function slackMessage({ text }: Notification): Payload {
  const escaped = text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const message = { text: escaped, mrkdwn: false, parse: "none", unfurl_links: false, unfurl_media: false };
  return { headers: { "content-type": "application/json" }, body: JSON.stringify(message) };
}
