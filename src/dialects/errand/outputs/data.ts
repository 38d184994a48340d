/** How keys and their bytes are held in a Secret or ConfigMap. */
import { isUtf8 } from "node:buffer";
import { type ConfigMap, configMaps, type Resource, type Secret, secrets } from "../../../kube/objects.js";
import { isRecord } from "../../../model/json.js";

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
export type Strings = Readonly<Record<string, string>>;

export function resourceOf({ kind }: Output): Resource<Target> {
  return kind === "Secret" ? secrets : configMaps;
}

export function typeOf(secret: object): string {
  return "type" in secret && typeof secret.type === "string" ? secret.type : "Opaque";
}

/** What a new object for this output has besides its metadata. */
export function bodyOf(output: Output, data: Data): { apiVersion: string; kind: string } {
  const { apiVersion, kind } = resourceOf(output);
  return { apiVersion, kind, ...(kind === "Secret" && { type: typeOf(output) }), ...encode(output, data) };
}

export function encode({ kind }: Output, data: Data): { data: Strings; binaryData?: Strings } {
  const encoded = (encoding: BufferEncoding, belongs: (bytes: Buffer) => boolean): Strings =>
    Object.fromEntries(
      [...data].flatMap(([key, value]) => {
        const bytes = Buffer.from(value);
        return belongs(bytes) ? [[key, bytes.toString(encoding)]] : [];
      }),
    );
  if (kind === "Secret") return { data: encoded("base64", () => true) };
  return { data: encoded("utf8", isText), binaryData: encoded("base64", (bytes) => !isText(bytes)) };
}

export function decode({ kind }: Output, target: Target | undefined): Map<string, Uint8Array> {
  const decoded = (values: Strings | undefined, encoding: BufferEncoding): [string, Uint8Array][] =>
    Object.entries(values ?? {}).map(([key, value]) => [key, Buffer.from(value, encoding)]);
  return new Map([
    ...decoded(target?.data, kind === "Secret" ? "base64" : "utf8"),
    ...decoded(target && "binaryData" in target ? target.binaryData : undefined, "base64"),
  ]);
}

/** Control characters take six bytes each in JSON, which could make a request too large. */
function isText(bytes: Buffer): boolean {
  return isUtf8(bytes) && !/[^\P{Cc}\t\n\r]/u.test(bytes.toString());
}

/** What the API server would find missing from a Secret of this type. */
export function unmetNeed(type: string, data: Data): string | undefined {
  const needJson = (key: string): string | undefined =>
    isJsonObject(data.get(key)) ? undefined : `the key ${key}, holding a JSON object`;
  switch (type) {
    case "kubernetes.io/tls":
      return data.has("tls.crt") && data.has("tls.key") ? undefined : "the keys tls.crt and tls.key";
    case "kubernetes.io/basic-auth":
      return data.has("username") || data.has("password") ? undefined : "the key username or password";
    case "kubernetes.io/ssh-auth":
      return data.get("ssh-privatekey")?.length ? undefined : "a value for the key ssh-privatekey";
    case "kubernetes.io/dockerconfigjson":
      return needJson(".dockerconfigjson");
    case "kubernetes.io/dockercfg":
      return needJson(".dockercfg");
    default:
      return undefined;
  }
}

function isJsonObject(bytes: Uint8Array | undefined): boolean {
  try {
    return isRecord(JSON.parse(Buffer.from(bytes ?? []).toString()));
  } catch {
    return false;
  }
}
