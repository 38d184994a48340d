import { appendFileSync, readFileSync } from "node:fs";
import type { Reporter, SerializedError, TestModule } from "vitest/node";

/** Appends times and failures to the files that `.ci/run` ends with, and says what was skipped for want of samples. */
export default class implements Reporter {
  onTestRunEnd(modules: readonly TestModule[], errors: readonly SerializedError[]): void {
    const { ERRAND_TEST_TIMES, ERRAND_TEST_FAILURES, ERRAND_SAMPLES } = process.env;
    if (ERRAND_TEST_TIMES) appendFileSync(ERRAND_TEST_TIMES, modules.map(timeLine).join(""));
    if (ERRAND_TEST_FAILURES) appendFileSync(ERRAND_TEST_FAILURES, failuresOf(modules, errors).join(""));
    const files = ERRAND_SAMPLES ? [] : modules.filter(needsSamples).map((module) => `  ${module.relativeModuleId}`);
    if (files.length === 0) return;
    console.warn(
      `ERRAND_SAMPLES is not set, so these skipped their tests of upstream's manifests:\n${files.join("\n")}`,
    );
  }
}

function timeLine(module: TestModule): string {
  const { setupDuration, collectDuration, duration } = module.diagnostic();
  const seconds = ((setupDuration + collectDuration + duration) / 1000).toFixed(1);
  return `${[seconds, module.project.name, module.relativeModuleId, module.state()].join("\t")}\n`;
}

function failuresOf(modules: readonly TestModule[], unhandled: readonly SerializedError[]): string[] {
  const told = (where: string, [error]: readonly SerializedError[] = []): string[] =>
    error ? [`${where}\n  ${briefly(error)}\n`] : [];
  return [
    ...modules.flatMap((module) => [
      ...[module, ...module.children.allSuites()].flatMap((suite) => told(module.relativeModuleId, suite.errors())),
      ...[...module.children.allTests("failed")].flatMap((test) =>
        told(`${module.relativeModuleId} > ${test.fullName}`, test.result().errors),
      ),
    ]),
    ...told("Outside any test", unhandled),
  ];
}

/** Short, so that the end of a log has room for every failure. */
function briefly({ message, stack = "" }: SerializedError): string {
  const line = /[\w-]+\.test\.ts:\d+/.exec(stack)?.[0] ?? "";
  return `${line} ${message.replace(/\s+/g, " ").slice(0, 240)}`;
}

const needsSamples = (module: TestModule): boolean => readFileSync(module.moduleId, "utf8").includes("ERRAND_SAMPLES");
