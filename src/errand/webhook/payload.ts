/** A delivery's JSON body, and JSON pointers (RFC 6901) into it. Messages never quote the body. */
import { createScanner } from "jsonc-parser";
import { isRecord, own } from "../../model/json.js";

export const MAX_DEPTH = 100;

export type Payload =
  { readonly kind: "ok"; readonly value: unknown } | { readonly kind: "invalid"; readonly message: string };

/**
 * A number that JavaScript would change is kept as the text that was sent. Rounded, two 64-bit IDs would share a key,
 * and a task would act on the wrong one.
 */
export function parsePayload(text: string): Payload {
  const scanner = createScanner(text, true);
  const parts: string[] = [];
  let [depth, copied] = [0, 0];
  while (scanner.getPosition() < text.length) {
    scanner.scan();
    const [from, to] = [scanner.getTokenOffset(), scanner.getPosition()];
    const first = text.charAt(from);
    if (first === "[" || first === "{") depth++;
    if (first === "]" || first === "}") depth--;
    if (depth > MAX_DEPTH) return { kind: "invalid", message: `the body is nested more than ${MAX_DEPTH} levels deep` };
    const number = /[-\d]/.test(first) && text.slice(from, to);
    if (!number || String(Number(number)) === number) continue;
    parts.push(`${text.slice(copied, from)}"${number}"`);
    copied = to;
  }
  try {
    const value: unknown = JSON.parse(text);
    return { kind: "ok", value: copied === 0 ? value : JSON.parse(parts.join("") + text.slice(copied)) };
  } catch {
    return { kind: "invalid", message: "the body is not JSON" };
  }
}

/** Undefined if there is nothing at that place. */
export function valueAt(root: unknown, pointer: string): unknown {
  return pointer
    .split("/")
    .slice(1)
    .map((token) => token.replaceAll("~1", "/").replaceAll("~0", "~"))
    .reduce<unknown>((value, name) => {
      if (Array.isArray(value)) return /^(0|[1-9]\d*)$/.test(name) ? value[Number(name)] : undefined;
      return isRecord(value) ? own(value, name) : undefined;
    }, root);
}

/** Values are compared, and passed on, as text. Undefined for null, an object or a list. */
export function textOf(value: unknown): string | undefined {
  return ["string", "number", "boolean"].includes(typeof value) ? String(value) : undefined;
}

/** GitHub's default content type puts the JSON in a form's field. The header that says so is not signed. */
export function withoutFormEncoding(text: string): string {
  return text.startsWith("payload=") ? (new URLSearchParams(text).get("payload") ?? "") : text;
}

/** The header is not signed either, so a ping that is replayed as a push is known by its body. */
export function isGitHubPing(body: unknown, headers: ReadonlyMap<string, string>): boolean {
  return headers.get("x-github-event") === "ping" || (isRecord(body) && "zen" in body && "hook_id" in body);
}
