import type { Dialect, Upkeep } from "../dialect.js";
import type { DialectSettings } from "../settings.js";
import { limitWatches } from "../shared/namespace-policy.js";
import { childWatches } from "./children.js";
import { quarksDefinitions } from "./definitions.js";
import { type QuarksJob, quarksJobs } from "./resource.js";
import { quarksRuns } from "./runs.js";
import { isMonitored, namespaceWatch } from "./selection.js";
import { upkeepOf } from "./upkeep.js";
import { versionIndexes } from "./versions.js";

export function quarksDialect(settings: DialectSettings): Dialect {
  const upkeep: Upkeep<QuarksJob> = {
    resource: quarksJobs,
    review: (object, world) => (isMonitored(object, settings, world) ? upkeepOf(object, world) : { chores: [] }),
  };
  return {
    name: "quarks",
    watches: [{ resource: quarksJobs }, namespaceWatch, ...limitWatches, ...childWatches],
    config: { indexes: versionIndexes },
    definitions: quarksDefinitions(settings),
    runs: quarksRuns(settings),
    upkeep: [upkeep],
    predecessor: { name: "quarks-job" },
  };
}
