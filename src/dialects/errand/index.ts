import type { DialectDescriptor } from "../contract/descriptor.js";

export const errand: DialectDescriptor = {
  name: "errand",
  group: "errand.dev",
  load: async (settings) => (await import("./dialect.js")).errandDialect(settings),
  crds: async () => (await import("./schema/crds.js")).errandCrds(),
  client: async () => (await import("./cli/adapter.js")).errandAdapter,
  manifests: async () => (await import("./cli/manifests.js")).errandKinds,
};
