import type { Workload } from "../tenant.js";
import { chains } from "./chains.js";
import { changes } from "./changes.js";
import { combined } from "./combined.js";
import { furikoJobs } from "./furiko.js";
import { keptnTasks } from "./keptn.js";
import { mistakes } from "./mistakes.js";
import { onceKeys } from "./once.js";
import { policies } from "./policies.js";
import { quarksJobs } from "./quarks.js";
import { requests } from "./requests.js";
import { restarts } from "./restarts.js";
import { runbooks } from "./runbooks.js";
import { schedules } from "./schedules.js";
import { sets } from "./sets.js";
import { steps } from "./steps.js";

export const WORKLOADS: Readonly<Record<string, Workload>> = {
  combined,
  requests,
  changes,
  onceKeys,
  chains,
  schedules,
  steps,
  restarts,
  policies,
  sets,
  runbooks,
  mistakes,
  quarksJobs,
  keptnTasks,
  furikoJobs,
};
