import { ensurePrograms } from "../../src/dev/programs.js";
import { outputOf, repositoryRoot } from "./process.js";

const prefixes = new Map<string, Promise<string>>();

/**
 * Installs a conda-forge package once, and gives its prefix: the programs are in `bin/` under it.
 * Not for the suites of `npm test`, which must run without a conda client.
 */
export function condaTool(spec: string): Promise<string> {
  const prefix =
    prefixes.get(spec) ?? outputOf(`${repositoryRoot}test/cluster/conda-tool`, [spec]).then((line) => line.trim());
  prefixes.set(spec, prefix);
  return prefix;
}

/** The kubectl that `errand dev` uses. */
export async function kubectlProgram(): Promise<string> {
  return `${await ensurePrograms(console.error)}/kubectl`;
}
