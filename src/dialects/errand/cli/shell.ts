/** Reads just enough of a shell script to tell whether a failure in it could go unnoticed. */

/** Whatever can hold a `;` or a line break that ends no command, and a comment. */
const OPAQUE = new RegExp(
  [
    /<<-?[ \t]*['"]?(?<tag>\w+)(?:[\s\S]*?^\t*\k<tag>$|[\s\S]*)/,
    /'[^']*'?/,
    /"(?:\\[\s\S]|[^"\\])*"?/,
    /\\[\s\S]/,
    /(?:&&|\|)\s*/,
    /(?<!\S)#.*/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gm",
);
/** A condition, or a word that only gives the script its structure. */
const NO_COMMAND = /^(?:(?:if|elif|while|until|for|case|set)\s.*|then|else|fi|do|done|esac|[{}()]|)$/;
/** `set +e` counts too: its author has thought about it. */
const SETS_ERREXIT = /^set\s(?:.*\s)?(?:[-+][a-df-zA-Z]*e|errexit)/;

/** It has several commands and no `set -e`, so only the last one decides its result. */
export function ignoresFailures(script: string): boolean {
  const commands = script
    .replace(OPAQUE, (text) => (text.startsWith("#") ? "" : " _ "))
    .split(/[;\n]/)
    .map((command) => command.trim());
  if (commands.some((command) => SETS_ERREXIT.test(command))) return false;
  return commands.filter((command) => !NO_COMMAND.test(command)).length > 1;
}
