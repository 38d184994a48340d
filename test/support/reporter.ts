import { appendFileSync, readFileSync } from "node:fs";
import type { Reporter, TestModule } from "vitest/node";

/** Appends each file's time to the file that ERRAND_TEST_TIMES names, and says what was skipped for want of samples. */
export default class implements Reporter {
  onTestRunEnd(modules: readonly TestModule[]): void {
    const { ERRAND_TEST_TIMES, ERRAND_SAMPLES } = process.env;
    if (ERRAND_TEST_TIMES) appendFileSync(ERRAND_TEST_TIMES, modules.map(timeLine).join(""));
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

const needsSamples = (module: TestModule): boolean => readFileSync(module.moduleId, "utf8").includes("ERRAND_SAMPLES");
