/** The `--channels` file. Its URLs, keys and passwords are secrets, so no message here quotes a value. */

import { validateHeaderName, validateHeaderValue } from "node:http";
import { followFile } from "../kube/mounted-file.js";
import { isRecord } from "../model/json.js";
import { CHANNEL_FORMATS, type ChannelFormat } from "../model/outbox.js";
import { type Entry, parseSettings, refuseUnknownFields } from "../model/settings.js";

export interface HttpChannel {
  readonly format: Exclude<ChannelFormat, "email">;
  readonly url: URL;
  readonly headers: Readonly<Record<string, string>>;
  /** These two are PagerDuty's. */
  readonly routingKey?: string;
  readonly severity?: string;
}

export interface EmailChannel {
  readonly format: "email";
  readonly url: URL;
  readonly from: string;
  readonly to: readonly string[];
  readonly login?: { readonly user: string; readonly pass: string };
  readonly insecure: boolean;
}

export type Channel = HttpChannel | EmailChannel;
export type Channels = ReadonlyMap<string, Channel>;

const PAGERDUTY_URL = "https://events.pagerduty.com/v2/enqueue";
const SEVERITIES = ["critical", "error", "warning", "info"];

export async function followChannels(
  path: string | undefined,
  report: (fault: string) => void,
): Promise<() => Promise<Channels>> {
  return path ? followFile("--channels", path, parseChannels, report) : async () => new Map();
}

export async function parseChannels(bytes: Uint8Array): Promise<Channels> {
  return new Map((await parseSettings(bytes, "channel")).map(([name, entry]) => [name, channelOf(name, entry)]));
}

function channelOf(name: string, entry: Entry): Channel {
  const format = CHANNEL_FORMATS.find((known) => known === (entry.format ?? "cloudevents"));
  if (!format) throw new Error(`${name}.format must be one of ${CHANNEL_FORMATS.join(", ")}`);
  if (format === "email") return emailChannel(name, entry);
  if (format === "pagerduty") return pagerDutyChannel(name, entry);
  if (!entry.format && (entry.routingKey || entry.to))
    throw new Error(`${name} needs format: ${entry.to ? "email" : "pagerduty"}`);
  refuseUnknownFields(name, entry, ["url", "format", "headers"]);
  return { format, ...endpointOf(name, entry) };
}

function endpointOf(name: string, { url, headers = {} }: Entry): Pick<HttpChannel, "url" | "headers"> {
  if (typeof url !== "string" || !/^https?:\/\//.test(url) || !URL.canParse(url)) {
    throw new Error(`${name}.url must be an http:// or https:// URL`);
  }
  if (!isRecord(headers)) throw new Error(`${name}.headers must map names to values`);
  const checked = Object.entries(headers).map(([header, text]) => [
    header.toLowerCase(),
    headerValue(name, header, text),
  ]);
  return { url: new URL(url), headers: Object.fromEntries(checked) };
}

function headerValue(channel: string, header: string, value: unknown): string {
  const fault = new Error(`${channel}.headers must hold valid header names, each with one line of text`);
  if (typeof value !== "string") throw fault;
  const sent = /^ce-/i.test(header) ? encodeAttribute(value) : value;
  try {
    validateHeaderName(header);
    validateHeaderValue(header, sent);
  } catch {
    throw fault;
  }
  return sent;
}

function pagerDutyChannel(name: string, entry: Entry): HttpChannel {
  refuseUnknownFields(name, entry, ["format", "routingKey", "severity", "url", "headers"]);
  const routingKey = typeof entry.routingKey === "string" ? entry.routingKey.trim() : "";
  if (!/^[!-~]{32}$/.test(routingKey))
    throw new Error(`${name}.routingKey must be the 32 characters of an Events API v2 integration key`);
  const severity = SEVERITIES.find((known) => known === (entry.severity ?? "error"));
  if (!severity) throw new Error(`${name}.severity must be one of ${SEVERITIES.join(", ")}`);
  return { format: "pagerduty", routingKey, severity, ...endpointOf(name, { url: PAGERDUTY_URL, ...entry }) };
}

function emailChannel(name: string, entry: Entry): EmailChannel {
  refuseUnknownFields(name, entry, ["format", "url", "from", "to", "username", "password", "insecure"]);
  const { from, username: user, password: pass } = entry;
  const url = typeof entry.url === "string" && URL.canParse(entry.url) ? new URL(entry.url) : undefined;
  if (!url?.hostname || !/^smtps?:$/.test(url.protocol) || url.search)
    throw new Error(`${name}.url must be smtp://HOST:PORT, for STARTTLS, or smtps://HOST:PORT`);
  if (url.username) throw new Error(`${name}.url may hold no login; set username and password`);
  if (!isAddress(from)) throw new Error(`${name}.from must be one address, such as errand@example.com`);
  const to: unknown[] = [entry.to].flat();
  if (to.length === 0 || !to.every(isAddress))
    throw new Error(`${name}.to must be an address or a list of them, such as [ops@example.com, dba@example.com]`);
  const login = typeof user === "string" && typeof pass === "string" && user && pass ? { user, pass } : undefined;
  if (!login && (user !== undefined || pass !== undefined))
    throw new Error(`${name} needs both username and password, or neither. Put quotes around the password`);
  const insecure = String(entry.insecure ?? false).toLowerCase();
  if (insecure !== "true" && insecure !== "false") throw new Error(`${name}.insecure must be true or false`);
  if (insecure === "true" && login)
    throw new Error(`${name}.insecure would send the password in the clear; remove one of them`);
  // A password that is written as a YAML block ends in a line break.
  const trimmed = login && { ...login, pass: login.pass.replace(/\n$/, "") };
  return { format: "email", url, from, to, login: trimmed, insecure: insecure === "true" };
}

/** `ops@example.com` or `Ops <ops@example.com>`. */
function isAddress(value: unknown): value is string {
  return typeof value === "string" && /^([^\s@<>,;]+@[^\s@<>,;]+|[^\n@<>]*<[^\s@<>,;]+@[^\s@<>,;]+>)$/.test(value);
}

/** For a CloudEvent's attribute that a channel's own headers add. What is already encoded stays so. */
function encodeAttribute(value: string): string {
  return value.replace(/[^!-~]|"|%(?![0-9A-Fa-f]{2})/gu, percentEncode);
}

export function percentEncode(text: string): string {
  return Buffer.from(text).toString("hex").toUpperCase().replace(/../g, "%$&");
}
