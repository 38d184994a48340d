/** Reads just enough of a shell script to tell whether set -e and pipefail could change what it does. */

/** Whatever can hold a `;` or a line break that ends no command, and a comment. */
const OPAQUE = new RegExp(
  [
    /<<-?[ \t]*['"]?(?<tag>\w+)(?:[\s\S]*?^\t*\k<tag>$|[\s\S]*)/,
    /'[^']*'?/,
    /"(?:\\[\s\S]|[^"\\])*"?/,
    /\\[\s\S]/,
    /(?:&&|\|\|?)\s*/,
    /(?<!\S)#.*/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gm",
);
/** A condition, or a word that only gives the script its structure. */
const NO_COMMAND = /^(?:(?:if|elif|while|until|for|case|set)\s.*|then|else|fi|do|done|esac|[{}()]|)$/;
/** Switching one off counts too, since that still holds. */
const SETS_ERREXIT = /^set\s(?:.*\s)?(?:[-+][a-df-zA-Z]*e|errexit)/;
const SETS_PIPEFAIL = /^set\s.*pipefail/;
const PIPE = /^\|(?!\|)/;

/** It starts a job, and has no `wait` or `kill` for any. */
export function mayLeaveJob(script: string): boolean {
  const code = script.replace(OPAQUE, " _ ");
  return /(?<![<>&])&(?![>&])/.test(code) && !/\b(wait|kill|pkill|killall)\b/.test(script);
}

export function dependsOnStrictness(script: string): boolean {
  const commands = script
    .replace(OPAQUE, (text) => (text.startsWith("#") ? "" : PIPE.test(text) ? " | " : " _ "))
    .split(/[;\n]/)
    .map((command) => command.trim());
  const sets = (option: RegExp): boolean => commands.some((command) => option.test(command));
  // A pipe also acts inside a quoted $(...).
  const hasPipe = commands.some((command) => command.includes("|")) || /\$\([^)]*[^|]\|[^|]/.test(script);
  const hasSeveral = commands.filter((command) => !NO_COMMAND.test(command)).length > 1;
  return (hasSeveral && !sets(SETS_ERREXIT)) || (hasPipe && !sets(SETS_PIPEFAIL));
}
