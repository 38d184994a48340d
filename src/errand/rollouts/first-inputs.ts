/** An `onChange` errand that only restarts has nothing to do at its creation: the pods have its inputs already. */

import type { Errand } from "../../api/errand/resources.js";
import type { ErrandSpec } from "../../api/errand/spec.js";
import type { ClusterReader } from "../../model/cluster-reader.js";
import { extraction } from "../../model/cluster-reader.js";
import type { Definition } from "../../model/definition.js";
import { type Instant, MINUTE, parseTime, SECOND } from "../../model/time.js";
import { extractFrom } from "../../workload/inputs.js";
import { tasksOf } from "../run/tasks.js";
import { revisionInputs } from "../run/work.js";

/** An input that is created this soon after the Errand was applied with it. */
const SAME_APPLY_MS = 3 * SECOND;

/** Seen later than this, such an input may have been edited too, and one restart too many is the lesser harm. */
const PROMPT_MS = MINUTE;

const WRITTEN = extraction("written", ({ metadata }) => ({
  createdAt: parseTime(metadata.creationTimestamp) ?? 0,
  version: Number(metadata.resourceVersion),
}));

/** `once` asks for a run at the creation in so many words. */
export function startsOnItsInputs(spec: ErrandSpec): boolean {
  const { onChange, once } = spec.triggers;
  return onChange !== undefined && !once && tasksOf(spec).every(({ restart }) => restart);
}

/** Undefined if it has to run for its first revision, or is past that. */
export function firstInputsOf(
  { metadata, spec, status }: Errand,
  cluster: ClusterReader,
): Pick<Definition, "baseline" | "baselineAt"> | undefined {
  if ((status?.memory && !status.memory.awaitsBaseline) || !startsOnItsInputs(spec)) return undefined;
  const createdAt = parseTime(metadata.creationTimestamp) ?? 0;
  const appliedBy = createdAt + SAME_APPLY_MS;
  const inputs = revisionInputs(spec).map((input) => extractFrom(input, metadata.namespace, cluster, WRITTEN, null));
  const cameWithIt = (at: Instant): boolean =>
    at >= createdAt && at <= appliedBy && cluster.now < createdAt + PROMPT_MS;
  // An edit while no operator ran must not be lost. Only the versions, which one etcd counts for all kinds, show it.
  if (inputs.some((input) => input && input.version > Number(metadata.resourceVersion) && !cameWithIt(input.createdAt)))
    return undefined;
  return inputs.includes(undefined) && cluster.now < appliedBy ? { baselineAt: appliedBy } : { baseline: true };
}
