import { HOUR } from "../../model/time.js";
import type { ScriptSettings } from "../../workload/pod-settings.js";

/** Named after the operator's flags. Durations are in milliseconds. */
export interface KeptnSettings extends ScriptSettings {
  /** Where a definition is sought when the task's namespace has none of that name. Empty for nowhere. */
  readonly keptnNamespace: string;
  /** `runner` images start a script by themselves, as Keptn's do. `stock` images only hold the interpreter. */
  readonly keptnImages: "runner" | "stock";
  readonly keptnDenoImage?: string;
  readonly keptnPythonImage?: string;
  /** How long a task waits for a definition or a script that is missing. */
  readonly keptnWait: number;
  /** Deletes a task this long after it has finished. */
  readonly keptnRetention?: number;
  /** The channel that gets each task event as a CloudEvent. */
  readonly keptnChannel?: string;
  readonly keptnTaskNameLabel: "on" | "off";
}

export const KEPTN_DEFAULTS: KeptnSettings = {
  keptnNamespace: "keptn-system",
  keptnImages: "runner",
  keptnWait: HOUR,
  keptnTaskNameLabel: "on",
};
