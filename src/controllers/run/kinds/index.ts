/** The I/O of each kind of step. What it decides is in `engine/run/kinds/`. */
import type { Caller } from "../../../engine/run/decision.js";
import type { StepCall, StepReplies } from "../../../engine/run/kinds/index.js";
import type { Signals } from "../../../runtime/calls.js";
import type { ReconcileContext } from "../../context.js";
import { createChildren } from "./child.js";
import { restartWorkloads } from "./restart.js";
import { callForWorkloads } from "./workload.js";

interface StepCaller {
  /** Undefined if a watch will tell all that came of it. */
  call(context: ReconcileContext, caller: Caller, call: StepCall, signals: Signals): Promise<StepReplies | undefined>;
}

export const STEP_KINDS: Readonly<Record<StepCall["plan"]["kind"], StepCaller>> = {
  Pod: { call: callForWorkloads },
  Job: { call: callForWorkloads },
  Restart: { call: restartWorkloads },
  Child: { call: createChildren },
};
