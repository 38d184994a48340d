import { defineConfig } from "vitest/config";

const setupFiles = ["test/support/setup-file.ts"];

/** Each wait has a shorter limit of its own, which explains what it was waiting for. */
function onCluster(name: string, folders: string, options = {}) {
  const limits = { testTimeout: 300_000, hookTimeout: 300_000, maxConcurrency: 6 };
  const files = { include: [`test/${folders}/**/*.test.ts`], globalSetup: "test/support/setup-integration.ts" };
  return { test: { name, setupFiles, ...limits, ...files, ...options } };
}

export default defineConfig({
  test: {
    // Tests on a cluster mostly wait, so more files than cores can run at once.
    maxWorkers: 4,
    teardownTimeout: 60_000,
    reporters: ["default", "./test/support/reporter.ts"],
    projects: [
      // Loading the source again for each file would take longer than the tests do.
      { test: { name: "unit", setupFiles, include: ["src/**/*.test.ts"], testTimeout: 60_000, isolate: false } },
      { test: { name: "simulator", setupFiles, include: ["test/simulator/**/*.test.ts"], testTimeout: 900_000 } },
      onCluster("integration", "{integration,scenarios}"),
      onCluster("slow", "slow"),
      onCluster("interop", "interop"),
      onCluster("argocd", "argocd"),
      // These race a real CronJob's slot or a webhook's timeout, so no other file may take the CPU.
      onCluster("alone", "alone", { fileParallelism: false }),
      onCluster("faults", "faults", { globalSetup: "test/faults/rig/setup.ts" }),
      onCluster("browser", "browser"),
      onCluster("e2e", "{e2e,scenarios}", { globalSetup: "test/support/setup-e2e.ts" }),
    ],
  },
});
