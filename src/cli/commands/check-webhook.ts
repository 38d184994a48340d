/** `errand check --webhook`: what a delivery would start, by the server's own rules. */
import { errands } from "../../api/errand/resources.js";
import type { Inspection } from "../../check/inspect.js";
import { UserError } from "../../client/errors.js";
import { type Item, itemsOf } from "../../errand/webhook/items.js";
import { isGitHubPing, parsePayload, withoutFormEncoding } from "../../errand/webhook/payload.js";
import { isA } from "../../kube/objects.js";
import { requireText, shownName } from "../files/read.js";
import { sign } from "../render/marks.js";
import { styled, type Text } from "../terminal/print.js";

const MAX_BODY_MIB = 2;

export interface Preview {
  readonly errand: string;
  readonly result: "Started" | "Duplicate" | "Ignored" | "Invalid";
  readonly parameters?: Readonly<Record<string, string>>;
  readonly reason?: string;
}

export async function previewDelivery(
  { entries }: Inspection,
  path: string,
  headerLines: readonly string[],
): Promise<Preview[]> {
  const payload = parsePayload(withoutFormEncoding(await requireText(path, MAX_BODY_MIB)));
  if (payload.kind === "invalid") throw new UserError(`${shownName(path)}: ${payload.message}`);
  const headers = new Map(headerLines.map(headerOf));
  const receivers = entries.flatMap(({ object }) => (isA(errands, object) && object.spec.webhook ? object : []));
  if (receivers.length === 0) throw new UserError("none of these files has an Errand with spec.webhook");
  return receivers.flatMap(({ metadata: { name: errand }, spec }): Preview[] => {
    if (isGitHubPing(payload.value, headers)) return [{ errand, result: "Ignored", reason: "it is GitHub's ping" }];
    const items = itemsOf(spec, { body: payload.value, headers });
    return items.map((item, position) => ({ errand, ...previewOf(item, items.slice(0, position)) }));
  });
}

function previewOf(item: Item, earlier: readonly Item[]): Omit<Preview, "errand"> {
  if (item.kind !== "run") return { result: item.kind === "ignored" ? "Ignored" : "Invalid", reason: item.reason };
  return earlier.some((other) => other.kind === "run" && other.key !== undefined && other.key === item.key)
    ? { result: "Duplicate", reason: "an earlier item has the same key" }
    : { result: "Started", parameters: item.parameters };
}

function headerOf(line: string): [name: string, value: string] {
  const [, name, value = ""] = /^([-\w]+)\s*[:=](.*)$/.exec(line) ?? [];
  if (!name) throw new UserError('write --header as "NAME: VALUE", such as "X-GitHub-Event: push"');
  return [name.toLowerCase(), value.trim()];
}

export function previewLines(previews: readonly Preview[]): Text[] {
  return previews.map(({ errand, result, parameters = {}, reason = "" }) => {
    const values = Object.entries(parameters).map(([name, value]) => ` ${name}=${JSON.stringify(value)}`);
    if (result === "Started")
      return [sign("Succeeded"), ` ${errand} would start`, values.length > 0 ? " with" : "", values];
    if (result === "Invalid") return [sign("Failed"), ` ${errand} would refuse an item: ${reason}`];
    return [sign("Skipped"), styled("dim", ` ${errand} would pass over an item: ${reason}`)];
  });
}
