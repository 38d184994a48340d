/** Label selectors, as Kubernetes reads them. */
import type { LabelSelector } from "../kube/objects.js";
import { own } from "./json.js";

type Requirement = NonNullable<LabelSelector["matchExpressions"]>[number];

function requirementsOf({ matchLabels = {}, matchExpressions = [] }: LabelSelector): Requirement[] {
  const equalities = Object.entries(matchLabels).map(([key, value]) => ({ key, operator: "In", values: [value] }));
  return [...equalities, ...matchExpressions];
}

/** An absent or empty selector matches everything. */
export function selects(selector: LabelSelector = {}, labels?: Readonly<Record<string, string>>): boolean {
  return requirementsOf(selector).every(({ key, operator, values = [] }) => {
    const value = own(labels, key);
    const isMet = value !== undefined && (values.length === 0 || values.includes(value));
    return isMet === (operator === "In" || operator === "Exists");
  });
}

/** As `kubectl -l` takes it. */
export function selectorText(selector: LabelSelector = {}): string {
  const textOf = ({ key, operator, values = [] }: Requirement): string => {
    if (values.length === 0) return operator === "Exists" ? key : `!${key}`;
    if (values.length === 1) return `${key}${operator === "In" ? "=" : "!="}${values[0]}`;
    return `${key} ${operator.toLowerCase()} (${values.join(",")})`;
  };
  return requirementsOf(selector).map(textOf).join(",");
}

const KEY = "[A-Za-z0-9][-\\w./]*";
const EXISTS = new RegExp(`^(!?)\\s*(${KEY})$`);
const EQUALS = new RegExp(`^(${KEY})\\s*(!=|==?)\\s*([-\\w.]*)$`);
const AMONG = new RegExp(`^(${KEY})\\s+(in|notin)\\s*\\(([-\\w.,\\s]*)\\)$`);

/** Reads what `kubectl -l` takes. Undefined if it is malformed, or empty and so would match everything. */
export function parseSelector(text: string): LabelSelector | undefined {
  const matchExpressions: Requirement[] = [];
  for (const part of text.split(/,(?![^(]*\))/).map((each) => each.trim())) {
    const [, not, bare] = EXISTS.exec(part) ?? [];
    const [, key, relation, list = ""] = EQUALS.exec(part) ?? AMONG.exec(part) ?? [];
    const values = list.split(",").map((value) => value.trim());
    if (bare) matchExpressions.push({ key: bare, operator: not ? "DoesNotExist" : "Exists" });
    else if (key)
      matchExpressions.push({ key, operator: relation === "!=" || relation === "notin" ? "NotIn" : "In", values });
    else return undefined;
  }
  return { matchExpressions };
}
