import type { DialectDescriptor } from "../contract/descriptor.js";
import type { FurikoFlags } from "./settings.js";

// biome-ignore format: as in the manual
const REASONS = [
  "PendingCreation", "WaitingForTasks", "DeletingTasks", "ForceDeleted", "AdmissionError", "AdmissionRefused",
  "InvalidOption", "UnknownOption", "InvalidConfiguration", "CheckConfiguration", "SkippedJobSchedule",
  "CreateJobFailed", "CreatedJob", "Created", "Finished",
] as const;

declare module "../../model/reasons.js" {
  interface ReasonsByDialect {
    readonly furiko: (typeof REASONS)[number];
  }
}

export const furiko: DialectDescriptor<FurikoFlags> = {
  name: "furiko",
  group: "execution.furiko.io",
  reasons: REASONS,
  flags: [
    {
      usage: "--furiko-namespace <name>",
      description: "where Furiko's dynamic configuration is (default: furiko-system)",
      inTakeover: "where Furiko is installed (default: furiko-system)",
    },
  ],
  load: async (settings) => (await import("./dialect.js")).furikoDialect(settings),
  crds: async () => (await import("../../api/furiko/crds.js")).furikoCrds(),
  client: async () => (await import("./client.js")).furikoAdapter,
};
