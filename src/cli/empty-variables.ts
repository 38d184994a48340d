import type { Option } from "commander";

/** For this flag the empty value is a setting of its own: "nowhere". */
const EMPTY_IS_A_VALUE = ["--keptn-namespace"];

/** A template renders a variable that has no value as empty, and the parser would take that for the flag's value. */
export function unsetEmptyVariables(options: readonly Option[], env: NodeJS.ProcessEnv): void {
  for (const { envVar, long = "" } of options) {
    if (envVar && env[envVar]?.trim() === "" && !EMPTY_IS_A_VALUE.includes(long)) delete env[envVar];
  }
}
