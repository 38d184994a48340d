import { FOREIGN_DIALECTS } from "../../src/registry.js";
import { errandProgram, outputOf } from "./process.js";

/** Projects that run side by side share one build, since a second would empty `dist/` under the first. */
export async function build(): Promise<void> {
  if (process.env.ERRAND_TEST_BUILT) return;
  await outputOf(process.execPath, ["scripts/build.mjs"]);
}

/** What the built `errand crds` prints for every dialect. */
export function allCrds(): Promise<string> {
  return outputOf(process.execPath, [errandProgram, "crds", "--dialects", FOREIGN_DIALECTS.join(",")]);
}
