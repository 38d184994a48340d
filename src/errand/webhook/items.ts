/** What a delivery asks of an Errand: a run, or none, for each of its items. Messages never quote the body. */
import { MAX_WEBHOOK_ITEMS } from "../../api/errand/limits.js";
import type { ErrandSpec, ParameterSpec } from "../../api/errand/spec.js";
import { shortHash } from "../../model/names.js";
import { locksOf } from "../run/locks.js";
import { resolveParameters } from "../run/parameters/resolve.js";
import { textOf, valueAt } from "./payload.js";
import { HEADER } from "./problems.js";

export interface Delivery {
  readonly body: unknown;
  /** By lower-case name, without those that hold the sender's secret. */
  readonly headers: ReadonlyMap<string, string>;
  /** The same for each redelivery, if the sender has such a thing. */
  readonly id?: string;
}

export interface RunRequest {
  readonly kind: "run";
  readonly parameters: Readonly<Record<string, string>>;
  /** A digest, which is yet to be put under the sender's name. */
  readonly key?: string;
}

export interface NoRun {
  readonly kind: "ignored" | "invalid";
  readonly reason: string;
}

export type Item = RunRequest | NoRun;

const invalid = (reason: string): NoRun => ({ kind: "invalid", reason });

/** There is always at least one, so that a sender is told why nothing starts. */
export function itemsOf(spec: ErrandSpec, delivery: Delivery): Item[] {
  const { each, match = {} } = spec.webhook ?? {};
  const onHeaders = Object.entries(match).filter(([place]) => place.startsWith(HEADER));
  const onBody = Object.entries(match).filter(([place]) => !place.startsWith(HEADER));
  // Before `each`: another kind of event need not have that list.
  const other = mismatch(onHeaders, (place) => delivery.headers.get(place.slice(HEADER.length).toLowerCase()));
  if (other) return [other];
  const list = each === undefined ? [delivery.body] : valueAt(delivery.body, each);
  if (!Array.isArray(list)) return [invalid(`${each} must be a list, for spec.webhook.each`)];
  if (list.length === 0) return [{ kind: "ignored", reason: `${each} is empty` }];

  const items: Item[] = [];
  let [matched, ignored] = [0, 0];
  for (const [position, item] of list.entries()) {
    const base = each === undefined ? "" : `${each}/${position}`;
    const unwanted = mismatch(onBody, (pointer) => valueAt(item, pointer), base);
    // Only what matches counts toward the limit, and the answer stays short however long the list is.
    if (unwanted && ++ignored <= MAX_WEBHOOK_ITEMS) items.push(unwanted);
    if (unwanted) continue;
    if (++matched > MAX_WEBHOOK_ITEMS)
      return [invalid(`${each} has more than ${MAX_WEBHOOK_ITEMS} items that match. Send them in smaller groups`)];
    items.push(requestFor(spec, item, base, delivery.id));
  }
  return items;
}

function mismatch(
  conditions: readonly (readonly [place: string, wanted: unknown])[],
  read: (place: string) => unknown,
  base = "",
): NoRun | undefined {
  for (const [place, wanted] of conditions) {
    const found = read(place);
    const allowed = [wanted].flat().map(String);
    if (allowed.some((value) => value === textOf(found))) continue;
    const list = allowed.map((value) => JSON.stringify(value)).join(" or ");
    const reason = `${base}${place} is ${found === undefined ? "missing, and so " : ""}not ${list.slice(0, 200)}`;
    return { kind: "ignored", reason };
  }
  return undefined;
}

function requestFor(spec: ErrandSpec, item: unknown, base: string, id?: string): Item {
  const { webhook, parameters: declared = [] } = spec;
  const given: [name: string, value: string][] = [];
  for (const [name, pointer] of Object.entries(webhook?.parameters ?? {})) {
    const parameter = declared.find((each) => each.name === name);
    const found = valueAt(item, pointer) ?? undefined;
    // An empty value is never made up: a misspelt pointer would run the task on nothing.
    if (found === undefined && parameter?.default !== undefined) continue;
    if (found === undefined) return invalid(`${base}${pointer} is missing, and parameter ${name} has no default`);
    const value = parameterText(found, parameter);
    if (value === undefined)
      return invalid(`${base}${pointer} must be text, a number or a boolean, for parameter ${name}`);
    const checked = resolveParameters(parameter ? [parameter] : [], { [name]: value });
    if (checked.kind === "invalid") return invalid(`${base}${pointer}: ${checked.why.message}`);
    given.push([name, value]);
  }
  const parameters = Object.fromEntries(given);
  const together = resolveParameters(declared, parameters);
  const usable = together.kind === "ok" ? locksOf(spec, together.value.values) : together;
  if (usable.kind === "invalid") return invalid(`${base || "the body"}: ${usable.why.message}`);

  const values = webhook?.key?.map((pointer) => textOf(valueAt(item, pointer)));
  const lacking = webhook?.key?.find((_pointer, position) => !values?.[position]);
  // Items that all lack it would otherwise share one key, and only the first would ever run.
  if (lacking !== undefined)
    return invalid(`${base}${lacking} must be text, a number or a boolean that is not empty, for the key`);
  const identity = values ?? (id === undefined ? undefined : { id, base });
  return { kind: "run", parameters, key: identity && shortHash(JSON.stringify(identity), 32) };
}

function parameterText(found: unknown, parameter: ParameterSpec | undefined): string | undefined {
  if (parameter?.type !== "choices" || !Array.isArray(found)) return textOf(found);
  const chosen = found.map(textOf);
  return chosen.includes(undefined) ? undefined : chosen.join(",");
}
