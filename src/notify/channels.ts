/** The `--channels` file. Its URLs and headers are secrets, so no message here quotes one. */

import { readFile } from "node:fs/promises";
import { validateHeaderName, validateHeaderValue } from "node:http";
import { messageOf } from "../kube/errors.js";
import { isRecord } from "../model/json.js";
import { encodeAttribute, type Format } from "./formats.js";

export interface Channel {
  readonly url: URL;
  readonly format: Format;
  readonly headers: Readonly<Record<string, string>>;
}

export type Channels = ReadonlyMap<string, Channel>;

const FIELDS = ["url", "format", "headers"];

/**
 * Gives a function that reads the file afresh, so that a rotated token needs no restart. A fault throws now;
 * later it is reported, once, and the last good channels stay.
 */
export async function followChannels(
  path: string | undefined,
  report: (fault: string) => void,
): Promise<() => Promise<Channels>> {
  if (!path) return async () => new Map();
  const explain = (error: unknown): string => `--channels ${path}: ${messageOf(error)}`;
  const read = async (): Promise<Channels> => parseChannels(await readFile(path, "utf8"));
  let channels = await read().catch((error: unknown) => Promise.reject(new Error(explain(error))));
  let reported: string | undefined;
  return async () => {
    try {
      channels = await read();
      reported = undefined;
    } catch (error) {
      if (explain(error) !== reported) report(explain(error));
      reported = explain(error);
    }
    return channels;
  };
}

export async function parseChannels(text: string): Promise<Channels> {
  const { parseDocument } = (await import("yaml")).default;
  const document = parseDocument(text, { version: "1.1" });
  const [fault] = document.errors;
  if (fault) throw new Error(`line ${fault.linePos?.[0].line} is not valid YAML (${fault.code})`);
  let root: unknown;
  try {
    root = document.toJS() ?? {};
  } catch {
    throw new Error("it has an alias that cannot be resolved; put quotes around a value that starts with *");
  }
  if (!isRecord(root)) throw new Error("it must map each channel's name to its url, format and headers");
  return new Map(Object.entries(root).map(([name, channel]) => [name, channelOf(name, channel)]));
}

function channelOf(name: string, value: unknown): Channel {
  if (!isRecord(value)) throw new Error(`${name} must be an object with a url`);
  const unknown = Object.keys(value).find((field) => !FIELDS.includes(field));
  if (unknown) {
    // A URL that has lost its `url:` reads as a key.
    const subject = /^[a-zA-Z]{1,12}$/.test(unknown) ? `${name}.${unknown}` : `${name} has a key that`;
    throw new Error(`${subject} is not a field; the fields are ${FIELDS.join(", ")}`);
  }
  const { url, format = "cloudevents", headers = {} } = value;
  if (typeof url !== "string" || !/^https?:\/\//.test(url) || !URL.canParse(url)) {
    throw new Error(`${name}.url must be an http:// or https:// URL`);
  }
  if (format !== "cloudevents" && format !== "slack") throw new Error(`${name}.format must be cloudevents or slack`);
  if (!isRecord(headers)) throw new Error(`${name}.headers must map names to values`);
  const checked = Object.entries(headers).map(([header, text]) => [
    header.toLowerCase(),
    headerValue(name, header, text),
  ]);
  return { url: new URL(url), format, headers: Object.fromEntries(checked) };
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
