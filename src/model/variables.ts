/** `$(NAME)` in a field stands for a value of the run. As in Kubernetes, `$$(NAME)` is the text `$(NAME)`. */
import { own } from "./json.js";
import { invalid, ok, type Result } from "./result.js";
import type { Results } from "./run.js";

const REFERENCE = /(\$?)\$\(([A-Za-z_]\w*)\)/g;

/** The names that `text` refers to, in order. */
export function variablesIn(text: string): string[] {
  return [...text.matchAll(REFERENCE)].flatMap(([, escaped, name = ""]) => (escaped ? [] : name));
}

/** Replaces each reference once: a value is never searched for more. `field` is where `text` was written. */
export function expand(text: string, values: Results, field: string): Result<string> {
  const lacking = variablesIn(text).find((name) => !own(values, name));
  if (lacking !== undefined) {
    const fault = own(values, lacking) === "" ? "is empty" : "has no value, as its step did not give one";
    return invalid("InvalidVariable", `${field}: $(${lacking}) ${fault}`);
  }
  return ok(text.replace(REFERENCE, (all, escaped, name) => (escaped ? all.slice(1) : (own(values, name) ?? ""))));
}
