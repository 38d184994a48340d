/** The operator's flags that switch a watch off. */
export interface RolloutSettings {
  readonly schedulingGates?: "on" | "off";
  readonly afterRollout?: "on" | "off";
}
