import { readFile, writeFile } from "node:fs/promises";
import { availableParallelism, cpus, totalmem } from "node:os";
import { outputOf } from "../test/support/process.js";
import { median } from "./case.js";
import type { Cost } from "./rig.js";

export interface Row {
  readonly what: string;
  readonly unit: string;
  /** One for each round. None if the case failed. */
  readonly samples: readonly number[];
  readonly baseline?: { readonly name: string; readonly samples: readonly number[] };
  readonly target?: Target;
  /** It explains another row, and is left out of the table. */
  readonly isDetail?: true;
  /** Further figures of the same round. The row meets its target only if they meet theirs. */
  readonly also?: readonly { readonly unit: string; readonly value: number; readonly target?: Target }[];
}

interface Target {
  readonly text: string;
  met(value: number, baseline: number): boolean;
}

export const atMost = (limit: number): Target => ({ text: `at most ${limit}`, met: (value) => value <= limit });
export const under = (limit: number): Target => ({ text: `under ${limit}`, met: (value) => value < limit });
export const atMostMore = (margin: number): Target => ({
  text: `at most ${margin} more`,
  met: (value, baseline) => value <= baseline + margin,
});
export const atMostTimes = (ratio: number): Target => ({
  text: `at most ${ratio}x`,
  met: (value, baseline) => value <= baseline * ratio,
});
export const atLeastTimes = (ratio: number): Target => ({
  text: `at least ${ratio}x`,
  met: (value, baseline) => value >= baseline * ratio,
});

/** Where the time of the row before went. */
export function costRow(what: string, costs: readonly Cost[]): Row {
  const of = (field: keyof Cost): number[] => costs.map((cost) => cost[field]);
  const also = [
    { unit: "ms of the operator's CPU", value: median(of("operatorMs")) },
    { unit: "ms of all other", value: median(of("othersMs")) },
  ];
  return { what, unit: "writes", samples: of("writes"), also, isDetail: true };
}

const HEADER = "| Case | Measured | Baseline | Target | Met | Rounds |\n| --- | --- | --- | --- | --- | --- |";
const PAGE = "docs/performance.md";
const MARKED = /(<!-- results -->\n)[\s\S]*(<!-- end of results -->)/;

export function lineOf({ what, unit, samples, baseline, target, also = [] }: Row): string {
  if (samples.length === 0) return `| ${what} | not measured | | | no | 0 |`;
  const [value, base] = [median(samples), median(baseline?.samples ?? [])];
  const shown = (figure: number, of = unit): string => `${Number(figure.toPrecision(3))} ${of}`.trim();
  const measured = baseline && base > 0 ? `${shown(value)} (${(value / base).toFixed(2)}x)` : shown(value);
  const isMet = target?.met(value, base) && also.every((figure) => figure.target?.met(figure.value, 0) ?? true);
  const cells = [
    what,
    [measured, ...also.map((figure) => shown(figure.value, figure.unit))].join(", "),
    baseline ? `${baseline.name}: ${shown(base)}` : "",
    [target?.text ?? "", ...also.flatMap((figure) => figure.target?.text ?? [])].join(", "),
    target ? (isMet ? "yes" : "no") : "",
    samples.length,
  ];
  return `| ${cells.join(" | ")} |`;
}

export function tableOf(rows: readonly Row[]): string {
  return [HEADER, ...rows.filter(({ isDetail }) => !isDetail).map(lineOf)].join("\n");
}

export async function writePage(rows: readonly Row[], args: readonly string[]): Promise<void> {
  const hardware = `${availableParallelism()} cores (${cpus()[0].model}), ${Math.round(totalmem() / 2 ** 30)} GiB`;
  const flags = args.join(" ").replace(/(--baseline[ =])\S+/, "$1PATH");
  const setting = `From \`npm run bench -- ${flags}\` on ${hardware}, with Node ${process.versions.node}.`;
  const results = ["", setting, "", tableOf(rows), "", ""].join("\n");
  const page = await readFile(PAGE, "utf8");
  await writeFile(
    PAGE,
    page.replace(MARKED, (_all, start, end) => start + results + end),
  );
  await outputOf("node_modules/.bin/biome", ["format", "--write", PAGE]);
}
