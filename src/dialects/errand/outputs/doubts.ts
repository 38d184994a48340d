/** Signs that a value was written for another reader. It is stored as it is all the same, since it may be meant. */

/** What Terraform, OpenTofu and Pulumi print in place of a value. */
export const PLACEHOLDER = /^(<sensitive>|\(sensitive value\)|\(known after apply\)|\[secret\])$/;
export const PLACEHOLDER_CURE =
  "the value is a tool's placeholder for one that it hides. " +
  "Use `terraform output -json | jq 'map_values(.value)'`, or Pulumi's --show-secrets.";

const CURE = "Use single quotes, JSON or a folder.";
const BACKSLASH = `a backslash is stored as part of the value. ${CURE}`;

const BARE_DOUBTS: readonly (readonly [sign: RegExp, doubt: string])[] = [
  [/^`/, `the backticks are stored as part of the value. ${CURE}`],
  // A backslash before a letter is more likely a Windows path than an escape.
  [/\\([^\p{L}\p{N}_]|u[0-9a-fA-F]{4}|$)/u, BACKSLASH],
  [/^\$['"]|^[^']*'[^']*'|^[^"]*"[^"]*"/, `the quotes inside the value are stored as part of it. ${CURE}`],
  [/\$\{\w+[}:]|^\$\(.*\)$|; *export /, `the value looks like shell code, which is stored and not run. ${CURE}`],
];

export function doubtOfBare(value: string): string | undefined {
  return BARE_DOUBTS.find(([sign]) => sign.test(value))?.[1];
}

/** `written` has its quotes and escapes. */
export function doubtOfQuoted(written: string): string | undefined {
  const [body = ""] = /^"[^"]*/.exec(written.replace(/\\[\\"$`]/g, "")) ?? [];
  return /\\[^\p{L}\p{N}_]/u.test(body) ? BACKSLASH : undefined;
}

/** `innerKeys` are those of the value, if it is an object. */
export function doubtOfJson(value: string, innerKeys: readonly string[]): string | undefined {
  if (PLACEHOLDER.test(value)) return PLACEHOLDER_CURE;
  const wraps = innerKeys.length > 1 && innerKeys.every((key) => ["value", "type", "sensitive"].includes(key));
  return wraps
    ? "the whole object is stored, where only its `value` may be meant. Pipe the file to `jq 'map_values(.value)'`."
    : undefined;
}
