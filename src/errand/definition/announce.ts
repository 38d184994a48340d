/** `notify`. Its events are the Kubernetes events of the same names. */

import { DEFAULT_EVENTS } from "../../api/errand/limits.js";
import type { Errand } from "../../api/errand/resources.js";
import type { Event } from "../../model/event.js";
import type { Announcement } from "../../model/outbox.js";
import { truncate } from "../../model/result.js";
import { failsRun, peopleOf, type Results, type Run } from "../../model/run.js";
import { formatOptional } from "../../model/time.js";

const HEADLINES: Readonly<Record<string, string>> = {
  Slow: "is slow",
  Skipped: "was skipped",
  Canceled: "was canceled",
  AwaitingApproval: "awaits approval",
};

export function announcementsOf(
  errand: Errand,
  events: readonly Event[],
  run?: Run,
  given: Results = {},
): Announcement[] {
  return events.flatMap((event) => {
    // An Errand that is stalled by the failure of a run has been told of as Failed.
    if (event.reason === "Stalled" && errand.status?.memory?.readinessAbout === "run") return [];
    return (errand.spec.notify ?? [])
      .filter(({ events = DEFAULT_EVENTS }) => events.some((wanted) => wanted === event.reason))
      .map(({ channel, parameters }) =>
        announcementOf(errand, channel, event, run, run && parameters ? shown(given, errand) : undefined),
      );
  });
}

export function announcementOf(
  errand: Errand,
  channel: string,
  { reason: event, message }: { readonly reason: string; readonly message: string },
  run?: Run,
  parameters?: Results,
): Announcement {
  const { namespace, name } = errand.metadata;
  const failedSteps = run?.state.steps?.flatMap((step) => (failsRun(step) && step.name) || []);
  const details = run && {
    run: run.name,
    cause: run.trigger.cause.type,
    ...peopleOf(run),
    reason: run.state.finish && run.state.why?.reason,
    failedSteps: event === "Failed" && failedSteps?.length ? failedSteps : undefined,
    startTime: formatOptional(run.state.start?.at),
    finishTime: formatOptional(run.state.finish?.at),
  };
  const word = event.toLowerCase();
  const headline = run
    ? `Run ${run.name} ${HEADLINES[event] ?? word}. ${message}`
    : `${event === "Stalled" ? "It is stalled. " : ""}${message}`;
  return {
    channel,
    type: `dev.errand.${word}`,
    source: `/apis/${errand.apiVersion}/namespaces/${namespace}/errands/${name}`,
    subject: run?.name,
    data: { event, namespace, errand: name, ...details, message, parameters },
    text: `Errand ${namespace}/${name}: ${headline}`,
  };
}

const MAX_PARAMETERS_LENGTH = 1024;

/** As many as fit, the last of them cut. A secret one is left out even if someone has given it in clear. */
function shown(given: Results, { spec }: Errand): Results {
  let room = MAX_PARAMETERS_LENGTH;
  const kept = Object.entries(given).flatMap(([name, value]) => {
    if (room <= 0 || !spec.parameters?.some((each) => each.name === name && each.type !== "secret")) return [];
    const text = value.length > room ? `${truncate(value, room)}…` : value;
    room -= name.length + text.length;
    return [[name, text] as const];
  });
  return Object.fromEntries(kept);
}
