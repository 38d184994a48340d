import type { DialectDescriptor } from "../contract/descriptor.js";
import { KEPTN_DEFAULTS, type KeptnSettings } from "./settings.js";

// biome-ignore format: as in the manual
const REASONS = [
  "DefinitionNotFound", "ScriptNotFound", "StoringScript", "InvalidTask", "InvalidTimeout", "InvalidDefinition",
  "InvalidFunctionRef", "FunctionRefCycle", "TaskTooLarge",
] as const;

declare module "../../model/reasons.js" {
  interface ReasonsByDialect {
    readonly keptn: (typeof REASONS)[number];
  }
}

export const keptn: DialectDescriptor<KeptnSettings> = {
  name: "keptn",
  group: "lifecycle.keptn.sh",
  reasons: REASONS,
  flags: [
    {
      usage: "--keptn-namespace <name>",
      description: "where a definition is sought after the task's namespace; empty for nowhere",
      default: KEPTN_DEFAULTS.keptnNamespace,
      inTakeover: "where Keptn is installed (default: keptn-system)",
    },
    {
      usage: "--keptn-images <kind>",
      description: "Keptn's runner images, or ones that only hold the interpreter",
      choices: ["runner", "stock"],
      default: KEPTN_DEFAULTS.keptnImages,
    },
    { usage: "--keptn-deno-image <image>", description: "replaces the image for Deno scripts" },
    { usage: "--keptn-python-image <image>", description: "replaces the image for Python scripts" },
    {
      usage: "--keptn-wait <duration>",
      description: "how long a task waits for a missing definition or script",
      default: KEPTN_DEFAULTS.keptnWait,
    },
    { usage: "--keptn-retention <duration>", description: "delete a task this long after it has finished" },
    { usage: "--keptn-channel <name>", description: "the channel that gets Keptn's CloudEvents" },
    {
      usage: "--keptn-task-name-label <state>",
      description: "whether Keptn's metrics have a series for each task",
      choices: ["on", "off"],
      default: KEPTN_DEFAULTS.keptnTaskNameLabel,
    },
  ],
  load: async (settings) => (await import("./dialect.js")).keptnDialect(settings),
  crds: async () => (await import("../../api/keptn/crds.js")).keptnCrds(),
  client: async () => (await import("./client.js")).keptnAdapter,
};
