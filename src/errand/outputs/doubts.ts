/**
 * Signs that a value was written for another reader. One that has another reader's form throughout is refused. A lesser
 * sign is only warned of: a random password has those too, and to refuse one that is in use would lose it.
 */
import type { Doubt } from "./pair.js";

/** What Terraform, OpenTofu and Pulumi print in place of a value. */
export const PLACEHOLDER = /^(<sensitive>|\(sensitive value\)|\(known after apply\)|\[secret\])$/;
export const PLACEHOLDER_CURE =
  "the value is a tool's placeholder for one that it hides. " +
  "Use `terraform output -json | jq 'map_values(.value)'`, or Pulumi's --show-secrets.";

const CURE = "Use single quotes, JSON or a folder.";
const refusal = (what: string): Doubt => ({ message: `${what}. ${CURE}`, isCertain: true });
const warning = (what: string): Doubt => ({ message: `${what}. ${CURE}`, isCertain: false });
const BACKSLASH = warning("a backslash is stored as part of the value");

const BARE_DOUBTS: readonly (readonly [sign: RegExp, doubt: Doubt])[] = [
  [/^`.*`$/, refusal("backticks do not quote a value here")],
  // As `printf %q` writes it: $'...', or a backslash before each character that a shell would read.
  [/^\$'.*'$|^(?=.*\\)(?:[\p{L}\p{N}_%+,./:=@#~-]|\\[^\p{L}\p{N}_])+$/u, refusal("the value is quoted for a shell")],
  [/\$\{\w+(\}|:[-=?+][^}]{0,200}\})|^\$\(.*\)$|; *export /, refusal("the value is shell code, which is not run")],
  // A backslash before a letter is more likely a Windows path than an escape.
  [/\\([^\p{L}\p{N}_]|u[0-9a-fA-F]{4}|$)/u, BACKSLASH],
  [/^`|^\$['"]|^[^']*'[^']*'|^[^"]*"[^"]*"/, warning("the quotes inside the value are stored as part of it")],
];

export function doubtOfBare(value: string): Doubt | undefined {
  return BARE_DOUBTS.find(([sign]) => sign.test(value))?.[1];
}

/** `written` has its quotes and escapes. */
export function doubtOfQuoted(written: string): Doubt | undefined {
  const [body = ""] = /^"[^"]*/.exec(written.replace(/\\[\\"$`]/g, "")) ?? [];
  // Go's dotenv escapes every exclamation mark.
  if (body.includes("\\!") && !/[\\!]/.test(body.replaceAll("\\!", ""))) return refusal("\\! is no escape here");
  return /\\[^\p{L}\p{N}_]/u.test(body) ? BACKSLASH : undefined;
}

/** `innerKeys` are those of the value, if it is an object. */
export function doubtOfJson(value: string, innerKeys: readonly string[]): Doubt | undefined {
  if (PLACEHOLDER.test(value)) return { message: PLACEHOLDER_CURE, isCertain: true };
  const wraps = innerKeys.length > 1 && innerKeys.every((key) => ["value", "type", "sensitive"].includes(key));
  const message =
    "the value is wrapped as by `terraform output -json`. Pipe the file to `jq 'map_values(.value)'`, or write the object as a string.";
  return wraps ? { message, isCertain: true } : undefined;
}
