/** Reads a page of the manual as what its reader does, and should see. */

export type Instruction =
  | { readonly kind: "save"; readonly file: string; readonly text: string }
  | { readonly kind: "type"; readonly command: string; readonly code: number; readonly shown: readonly string[] };

/** A `yaml` block that begins `# NAME.yaml` is saved, and a `console` block typed. Other blocks are only read. */
export function instructionsOf(page: string): Instruction[] {
  return [...page.matchAll(/^```(\w+)\n(.*?)^```/gms)].flatMap(([, language, text = ""]): Instruction[] => {
    const file = /^# (\S+\.yaml)\n/.exec(text)?.[1];
    if (language === "yaml" && file) return [{ kind: "save", file, text }];
    if (language !== "console") return [];
    const [, ...exchanges] = text.split(/^\$ /m);
    return exchanges.map((exchange) => {
      const [command = "", ...shown] = exchange.split("\n");
      return { kind: "type", command, code: Number(/# exits (\d+)$/.exec(command)?.[1] ?? 0), shown };
    });
  });
}

/** Times, spans and the random part of a run's name. */
const VARYING = [
  /\d{4}-\d\d-\d\dT[\d:.]+Z/g,
  /\w{3} \d\d \w{3} \d{4}|\d\d:\d\d(:\d\d)?/g,
  /(?<=-)[0-9a-f]{6,8}\b/g,
  /<?\b(\d+[dhms])+\b/g,
];

function steady(line: string): string {
  return VARYING.reduce((text, pattern) => text.replace(pattern, "_"), line)
    .replace(/\s+/g, " ")
    .trim();
}

/** The first line that a page shows and the output lacks. A page may leave lines out, but not reorder them. */
export function missingLine(shown: readonly string[], output: string): string | undefined {
  const lines = output.split("\n").map(steady);
  let position = 0;
  return shown.filter(steady).find((line) => {
    position = lines.indexOf(steady(line), position) + 1;
    return position === 0;
  });
}
