import { defineConfig } from "vitest/config";

const everywhere = { setupFiles: ["test/support/seed.ts", "test/support/quick-start.ts"] };
// Each wait has a shorter limit of its own, which explains what it was waiting for.
const onCluster = { ...everywhere, testTimeout: 300_000, hookTimeout: 300_000, maxConcurrency: 6 };

export default defineConfig({
  test: {
    // Tests on a cluster mostly wait, so more files than cores can run at once.
    maxWorkers: 3,
    teardownTimeout: 60_000,
    projects: [
      { test: { ...everywhere, name: "unit", include: ["src/**/*.test.ts"], testTimeout: 60_000 } },
      { test: { ...everywhere, name: "simulator", include: ["test/simulator/**/*.test.ts"], testTimeout: 900_000 } },
      {
        test: {
          ...onCluster,
          name: "integration",
          include: ["test/{integration,scenarios}/**/*.test.ts"],
          globalSetup: "test/support/setup-integration.ts",
        },
      },
      {
        test: {
          ...onCluster,
          name: "interop",
          include: ["test/interop/**/*.test.ts"],
          globalSetup: "test/support/setup-integration.ts",
        },
      },
      {
        test: {
          ...onCluster,
          // These must reach a point before a real CronJob's slot comes, so no other file may take the CPU.
          name: "alone",
          include: ["test/alone/**/*.test.ts"],
          fileParallelism: false,
          globalSetup: "test/support/setup-integration.ts",
        },
      },
      {
        test: {
          ...onCluster,
          name: "faults",
          include: ["test/faults/**/*.test.ts"],
          globalSetup: "test/faults/rig/setup.ts",
        },
      },
      {
        test: {
          ...onCluster,
          name: "browser",
          include: ["test/browser/**/*.test.ts"],
          globalSetup: "test/support/setup-integration.ts",
        },
      },
      {
        test: {
          ...onCluster,
          name: "e2e",
          // Building the image fetches packages.
          setupFiles: ["test/support/seed.ts"],
          include: ["test/{e2e,scenarios}/**/*.test.ts"],
          globalSetup: "test/support/setup-e2e.ts",
        },
      },
    ],
  },
});
