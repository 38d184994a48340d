import type { PodSettings } from "../../workload/pod-settings.js";

/** Named after the operator's flags. */
export interface QuarksSettings extends PodSettings {
  /** QuarksJobs are served in the namespaces labelled with this ID. Without one, as for a viewer, any ID will do. */
  readonly monitoredId?: string;
  /** For how many milliseconds a QuarksJob's first trigger waits for later ones. */
  readonly mergeWindow?: number;
}
