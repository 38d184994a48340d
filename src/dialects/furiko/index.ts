import type { DialectDescriptor } from "../contract/descriptor.js";
import type { FurikoFlags } from "./settings.js";

export const furiko: DialectDescriptor<FurikoFlags> = {
  name: "furiko",
  group: "execution.furiko.io",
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
