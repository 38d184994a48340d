/** What commands have in common: their flags, and how they end. */
import { explainError } from "../../client/errors.js";
import type { Instant } from "../../model/time.js";
import type { ServerFlags } from "../connect/session.js";
import { hintFor } from "../manual/pages.js";
import { say } from "../terminal/print.js";
import type { Assignment } from "./arguments.js";

export const EXIT = { success: 0, runDidNotSucceed: 1, badInput: 2, interrupted: 130 } as const;

export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** Ends a command with the code that it gives, or with one line for what it throws. `topic` picks the page. */
export async function finish(command: string, work: Promise<number>, topic = command): Promise<void> {
  process.exitCode = await work.catch((error: unknown) => {
    say(`errand ${command}: ${explainError(error)}${hintFor(topic, error)}`);
    return EXIT.badInput;
  });
}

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
