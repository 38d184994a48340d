import { cronJobs, jobs } from "../../kube/objects.js";
import type { ManifestKind } from "../manifest-kind.js";
import { errandKinds } from "./errand.js";
import { furikoKinds } from "./furiko.js";
import { keptnKinds } from "./keptn.js";
import { quarksKinds } from "./quarks.js";

/** Every kind that can be checked offline. */
export const MANIFEST_KINDS: readonly ManifestKind[] = [
  ...errandKinds,
  { ...jobs, embedded: { spec: "JobSpec" } },
  { ...cronJobs, embedded: { spec: "CronJobSpec" } },
  ...quarksKinds,
  ...keptnKinds,
  ...furikoKinds,
];
