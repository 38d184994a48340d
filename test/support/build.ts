import { FOREIGN_DIALECTS } from "../../src/registry.js";
import { errandProgram, outputOf } from "./process.js";

export async function build(): Promise<void> {
  await outputOf(process.execPath, ["scripts/build.mjs"]);
}

/** What the built `errand crds` prints for every dialect. */
export function allCrds(): Promise<string> {
  return outputOf(process.execPath, [errandProgram, "crds", "--dialects", FOREIGN_DIALECTS.join(",")]);
}
