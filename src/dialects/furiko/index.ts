import type { DialectDescriptor } from "../contract/descriptor.js";
import type { FurikoFlags } from "./settings.js";

export const furiko: DialectDescriptor<FurikoFlags> = {
  name: "furiko",
  group: "execution.furiko.io",
  converts: { product: "Furiko", kind: "JobConfig" },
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
  manifests: async () => (await import("../../check/kinds/furiko.js")).furikoKinds,
  handover: async (settings) => (await import("../../migrate/takeover/handover/furiko.js")).furikoHandover(settings),
};
