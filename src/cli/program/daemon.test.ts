import { Command } from "commander";
import { expect, onTestFinished, test, vi } from "vitest";
import { registerOperator } from "../commands/operator.js";

function operatorCommand() {
  const program = new Command().exitOverride();
  registerOperator(program);
  return program.commands.find((command) => command.name() === "operator").action(() => {});
}

const flagsOf = (command) => command.parse([], { from: "user" }).opts();

test.each(["", " "])(
  "variables set to %j leave the operator's flags as they are, but for Keptn's namespace",
  (blank) => {
    onTestFinished(() => void vi.unstubAllEnvs());
    const defaults = flagsOf(operatorCommand());
    for (const { envVar } of operatorCommand().options) vi.stubEnv(envVar, blank);
    vi.stubEnv("ERRAND_KEPTN_NAMESPACE", "");
    expect(flagsOf(operatorCommand())).toEqual({ ...defaults, keptnNamespace: "" });
  },
);
