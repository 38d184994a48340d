import type { DialectDescriptor } from "../dialects/contract/descriptor.js";
import type { RolloutSettings } from "./dialect.js";

const onOrOff = { choices: ["on", "off"], default: "on" };

export const errand: DialectDescriptor<RolloutSettings> = {
  name: "errand",
  group: "errand.dev",
  flags: [
    {
      usage: "--scheduling-gates <state>",
      description: "whether pods that wait for a once key are released",
      ...onOrOff,
    },
    { usage: "--after-rollout <state>", description: "whether workloads are watched, for afterRollout", ...onOrOff },
  ],
  load: async (settings) => (await import("./dialect.js")).errandDialect(settings),
  crds: async () => (await import("../api/errand/crds.js")).errandCrds(),
  client: async () => (await import("./client/adapter.js")).errandAdapter,
};
