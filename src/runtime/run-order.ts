/** What orders runs across dialects. It is rebuilt from the stored runs with each reading of the cluster. */
import { ClusterGates } from "../controllers/gate-queues.js";
import type { Clock } from "../kube/clock.js";
import type { Services } from "../controllers/context.js";
import { LogicalClock } from "../controllers/logical-clock.js";

export function newRunOrder(clock: Clock): Pick<Services, "logicalClock" | "clusterGates"> {
  return { logicalClock: new LogicalClock(clock), clusterGates: new ClusterGates() };
}
