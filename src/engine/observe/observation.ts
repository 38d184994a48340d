import type { Reason } from "../../model/result.js";
import type { AttemptNotes, Verdict } from "../../model/run.js";
import type { Instant } from "../../model/time.js";

/** What a pod, a Job or a restarted workload shows of its attempt. */
export interface Observation {
  /** Absent for a restart, which has no pod or Job. */
  readonly uid?: string;
  /** To be stored in place of the attempt's. */
  readonly notes?: AttemptNotes;
  readonly events?: AttemptNotes["events"];
  readonly startedAt?: Instant;
  /** Held back on purpose, as by a batch queue, so no time limit of the attempt runs. */
  readonly suspended?: boolean;
  /** Since when it could have started, if that is later than its creation. */
  readonly releasedAt?: Instant;
  readonly verdict?: Exclude<Verdict, "stopped">;
  /** Its task has exited 0, and its node has yet to say whether it was told to. By when a healthy node will have. */
  readonly confirmBy?: Instant;
  /** Only a deletion speaks against its success, and may have come after the task's exit. */
  readonly onlyDeleted?: boolean;
  /** Of a Job: a pod that was cut short and may count as a success, or `null` if no earlier one can any longer. */
  readonly doubt?: Reason | null;
  /** Of a Job that succeeded: pods that it counted are gone, so an earlier doubt stands. */
  readonly unwitnessed?: boolean;
  /** Nothing of it runs, or ever will. */
  readonly ended: boolean;
  readonly endedAt?: Instant;
  /** Its task is done, but another container will run until it is stopped. */
  readonly lingering?: boolean;
  /** Its task has exited, and the collector beside it runs on. */
  readonly awaitsCollector?: boolean;
  /** Its task has exited 0 before the collector could start, so it is held to the time limit for starting. */
  readonly pending?: boolean;
  /** Of a pod that goes on although some of its containers have ended. It is no obstacle. */
  readonly remark?: string;
  readonly exitCode?: number;
  /** Of a pod that failed: its task's containers and init containers that ran out of memory. */
  readonly outOfMemory?: readonly string[];
  readonly why?: Reason;
  /** `why` lacks the cause, because the pod that showed it is gone. */
  readonly unexplained?: boolean;
}
