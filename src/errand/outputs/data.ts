/** How keys and their bytes are held in a Secret or ConfigMap. */
import { isUtf8 } from "node:buffer";
import type { ConfigMap, Resource, Secret } from "../../kube/objects.js";
import { isRecord, type Strings } from "../../model/json.js";
import { CONFIG_RESOURCES } from "../../workload/inputs.js";

export interface Output {
  readonly kind: "Secret" | "ConfigMap";
  readonly name: string;
  readonly versions?: number;
  readonly type?: string;
  readonly labels?: Strings;
  readonly annotations?: Strings;
}

export type Target = Secret | ConfigMap;
export type Data = ReadonlyMap<string, Uint8Array>;

export function resourceOf({ kind }: Output): Resource<Target> {
  return CONFIG_RESOURCES[kind];
}

export function typeOf(secret: object): string {
  return "type" in secret && typeof secret.type === "string" ? secret.type : "Opaque";
}

/** What a new object for this output has besides its metadata. */
export function bodyOf(output: Output, data: Content): { apiVersion: string; kind: string } {
  const { apiVersion, kind } = resourceOf(output);
  return { apiVersion, kind, ...(kind === "Secret" && { type: typeOf(output) }), ...encode(output, data) };
}

export function encode({ kind }: Output, content: Content): { data: Strings; binaryData?: Strings } {
  const data: [string, string][] = [];
  const binaryData: [string, string][] = [];
  for (const [key, value] of content) {
    if (kind === "Secret") {
      data.push([key, "text" in value ? value.text : bytesOf(value).toString("base64")]);
      continue;
    }
    const bytes = bytesOf(value);
    if (isText(bytes)) data.push([key, bytes.toString()]);
    else binaryData.push([key, bytes.toString("base64")]);
  }
  return { data: Object.fromEntries(data), ...(kind !== "Secret" && { binaryData: Object.fromEntries(binaryData) }) };
}

/** A target's keys. A save has up to 32 MiB of them, so a value is decoded only where its bytes are needed. */
export type Content = ReadonlyMap<string, Uint8Array | EncodedValue>;

interface EncodedValue {
  readonly text: string;
  readonly encoding: BufferEncoding;
}

export function contentOf({ kind }: Output, target: Target | undefined): Map<string, Uint8Array | EncodedValue> {
  const stored = (values: Strings | undefined, encoding: BufferEncoding): [string, EncodedValue][] =>
    Object.entries(values ?? {}).map(([key, text]) => [key, { text, encoding }]);
  return new Map([
    ...stored(target?.data, kind === "Secret" ? "base64" : "utf8"),
    ...stored(target && "binaryData" in target ? target.binaryData : undefined, "base64"),
  ]);
}

export function sizeOf(content: Content): number {
  let size = 0;
  for (const value of content.values())
    size += "text" in value ? Buffer.byteLength(value.text, value.encoding) : value.length;
  return size;
}

function bytesOf(value: Uint8Array | EncodedValue = new Uint8Array()): Buffer {
  return "text" in value ? Buffer.from(value.text, value.encoding) : Buffer.from(value);
}

/** Control characters take six bytes each in JSON, which could make a request too large. */
function isText(bytes: Buffer): boolean {
  return isUtf8(bytes) && !/[^\P{Cc}\t\n\r]/u.test(bytes.toString());
}

/** What the API server would find missing from a Secret of this type. */
export function unmetNeed(type: string, data: Content): string | undefined {
  const needJson = (key: string): string | undefined =>
    isJsonObject(bytesOf(data.get(key))) ? undefined : `the key ${key}, holding a JSON object`;
  switch (type) {
    case "kubernetes.io/tls":
      return data.has("tls.crt") && data.has("tls.key") ? undefined : "the keys tls.crt and tls.key";
    case "kubernetes.io/basic-auth":
      return data.has("username") || data.has("password") ? undefined : "the key username or password";
    case "kubernetes.io/ssh-auth":
      return bytesOf(data.get("ssh-privatekey")).length ? undefined : "a value for the key ssh-privatekey";
    case "kubernetes.io/dockerconfigjson":
      return needJson(".dockerconfigjson");
    case "kubernetes.io/dockercfg":
      return needJson(".dockercfg");
    default:
      return undefined;
  }
}

function isJsonObject(bytes: Buffer): boolean {
  try {
    return isRecord(JSON.parse(bytes.toString()));
  } catch {
    return false;
  }
}
