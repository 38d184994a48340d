import type { KeptnSettings } from "./keptn/settings.js";
import type { PodSettings } from "./shared/pod-settings.js";

/** The operator's flags that dialects read. */
export interface DialectSettings extends PodSettings, Partial<KeptnSettings> {
  /** QuarksJobs are served in the namespaces labelled with this ID. Without one, as for a viewer, any ID will do. */
  readonly monitoredId?: string;
  /** For how many milliseconds a QuarksJob's first trigger takes in later ones. */
  readonly mergeWindow?: number;
  /** Where Furiko's dynamic configuration is. */
  readonly furikoNamespace?: string;
}
