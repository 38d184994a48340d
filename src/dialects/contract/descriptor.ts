/** All that the rest of the program knows of a dialect. `--help` loads every descriptor, so each imports next to nothing. */

import type { Crd } from "../../api/crd.js";
import type { PodSettings } from "../../workload/pod-settings.js";
import type { ClientAdapter } from "./client-adapter.js";
import type { Dialect } from "./dialect.js";

/** `Settings` holds the values of the dialect's `flags`, by their names in camel case. */
export interface DialectDescriptor<Settings extends object = object> {
  /** As in `--dialects`. */
  readonly name: string;
  /** The API group. The command line and the dashboard show the dialect if the cluster has it. */
  readonly group: string;
  /** The reasons that only it gives. A test holds the manual to them. */
  readonly reasons?: readonly string[];
  /** Of `errand operator`. */
  readonly flags?: readonly DialectFlag[];

  load(settings: PodSettings & Partial<Settings>): Promise<Dialect>;
  crds(): Promise<Crd[]>;
  client(): Promise<ClientAdapter>;
}

export interface DialectFlag {
  /** Such as `--merge-window <duration>`. A `<duration>` is read as milliseconds. */
  readonly usage: string;
  readonly description: string;
  readonly default?: string | number;
  readonly choices?: readonly string[];
  readonly parse?: (text: string) => string;
  /** Makes it a flag of `errand takeover` too, with this description. */
  readonly inTakeover?: string;
}
