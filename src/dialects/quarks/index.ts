import type { DialectDescriptor } from "../contract/descriptor.js";
import type { QuarksSettings } from "./selection.js";

// biome-ignore format: as in the manual
const REASONS = [
  "Merging", "Checking", "JobActive", "InvalidVersion", "UnclearTrigger", "CreateJob",
  "CreateJobError", "RunFailed", "DeletingJob", "DeletingJobsPod",
] as const;

declare module "../../model/reasons.js" {
  interface ReasonsByDialect {
    readonly quarks: (typeof REASONS)[number];
  }
}

export const quarks: DialectDescriptor<QuarksSettings> = {
  name: "quarks",
  group: "quarks.cloudfoundry.org",
  reasons: REASONS,
  flags: [
    {
      usage: "--monitored-id <id>",
      description: "serve QuarksJobs in the namespaces labelled with this ID",
      default: "default",
      parse: (id) => id || "default",
    },
    {
      usage: "--merge-window <duration>",
      description: "how long a QuarksJob's first trigger waits for more",
      default: 10_000,
    },
  ],
  load: async (settings) => (await import("./dialect.js")).quarksDialect(settings),
  crds: async () => (await import("../../api/quarks/crds.js")).quarksCrds(),
  client: async () => (await import("./client.js")).quarksAdapter,
};
