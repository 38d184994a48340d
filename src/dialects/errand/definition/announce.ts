/** `notify`. Its events are the Kubernetes events of the same names. */
import type { Event } from "../../../model/event.js";
import type { Announcement } from "../../../model/outbox.js";
import type { Run } from "../../../model/run.js";
import { formatOptional } from "../../../model/time.js";
import type { Errand } from "../api.js";

const HEADLINES: Readonly<Record<string, string>> = {
  Slow: "is slow",
  Skipped: "was skipped",
  Canceled: "was canceled",
  AwaitingApproval: "awaits approval",
};

export function announcementsOf(errand: Errand, events: readonly Event[], run?: Run): Announcement[] {
  const { namespace, name } = errand.metadata;
  const details = run && {
    run: run.name,
    cause: run.trigger.cause.type,
    requestedBy: run.requestedBy,
    reason: run.state.finish && run.state.why?.reason,
    startTime: formatOptional(run.state.start?.at),
    finishTime: formatOptional(run.state.finish?.at),
  };
  return events.flatMap(({ reason: event, message }) => {
    const word = event.toLowerCase();
    const headline = run ? `Run ${run.name} ${HEADLINES[event] ?? word}. ${message}` : message;
    return (errand.spec.notify ?? [])
      .filter(({ events }) => events.some((wanted) => wanted === event))
      .map(({ channel }) => ({
        channel,
        type: `dev.errand.${word}`,
        source: `/apis/${errand.apiVersion}/namespaces/${namespace}/errands/${name}`,
        subject: run?.name,
        data: { event, namespace, errand: name, ...details, message },
        text: `Errand ${namespace}/${name}: ${headline}`,
      }));
  });
}
