import { type QuarksJob, quarksJobs } from "../../api/quarks/resources.js";
import { limitWatches } from "../../workload/namespace-policy.js";
import type { Dialect, Upkeep } from "../contract/dialect.js";
import { quarksDefinitions } from "./definition/adapter.js";
import { upkeepOf } from "./definition/upkeep.js";
import { versionIndexes } from "./outputs/versions.js";
import { quarksRuns } from "./run/adapter.js";
import { childWatches } from "./run/children.js";
import type { QuarksSettings } from "./selection.js";
import { isMonitored, namespaceWatch } from "./selection.js";

export function quarksDialect(settings: QuarksSettings): Dialect {
  const upkeep: Upkeep<QuarksJob> = {
    resource: quarksJobs,
    review: (object, cluster) => (isMonitored(object, settings, cluster) ? upkeepOf(object, cluster) : { writes: [] }),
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
