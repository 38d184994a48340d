import type { StepReplies } from "../../engine/run/kinds/index.js";
import type { Call } from "../../engine/run/kinds/step.js";
import { messageOf } from "../../kube/errors.js";
import { events, type KubeEvent, type KubeObject } from "../../kube/objects.js";
import type { WorkloadPlan } from "../../model/plan.js";
import { invalid, ok } from "../../model/result.js";
import type { ReconcileContext } from "../context.js";

/** The API server goes through all Events of the namespace for any selector, so one list serves all attempts. */
export async function readEvents(
  { client }: ReconcileContext,
  { metadata: { namespace } }: KubeObject,
  { attempts, plan }: Call<"readEvents", WorkloadPlan>,
): Promise<StepReplies> {
  const names = attempts.map(({ name }) => name);
  const isOnePod = plan.kind === "Pod" && names.length === 1;
  const fieldSelector = `involvedObject.kind=Pod${isOnePod ? `,involvedObject.name=${names[0]}` : ""}`;
  const found: KubeEvent[] = [];
  try {
    for await (const { items } of client.pages(events, { namespace, fieldSelector })) found.push(...items);
    return { eventsRead: { attempts: names, events: ok(found) } };
  } catch (error) {
    const message = `Cannot read the Events that would show whether the task was stopped: ${messageOf(error)}`;
    return { eventsRead: { attempts: names, events: invalid("EventsUnreadable", message) } };
  }
}
