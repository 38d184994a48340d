import type { Instant } from "../../model/time.js";
import type { ServerFlags } from "../connect/session.js";
import type { Assignment } from "./arguments.js";

export type DataFormat = "json" | "yaml";

export interface LookFlags<Format = DataFormat> extends ServerFlags {
  readonly allNamespaces?: boolean;
  readonly selector?: string;
  readonly output?: Format;
  readonly watch?: boolean;
}

export interface LogFlags extends ServerFlags {
  readonly follow?: boolean;
  readonly tail?: number;
  readonly step?: string;
  readonly attempt?: number;
  readonly index?: number;
}

export interface WaitFlags extends ServerFlags {
  readonly logs?: boolean;
  readonly result?: string;
  readonly timeout?: number;
  readonly output?: DataFormat;
}

export interface RunFlags extends WaitFlags {
  readonly parameter?: readonly Assignment[];
  /** Each value is a path. */
  readonly parameterFile?: readonly Assignment[];
  readonly filename?: string;
  readonly scratch?: boolean;
  readonly key?: string;
  readonly overrideFreeze?: boolean;
  readonly paramsFile?: string;
  readonly at?: Instant;
  readonly note?: string;
  readonly wait?: boolean;
  readonly failed?: boolean;
  readonly redo?: readonly string[];
}
