/** What someone should know before a CronJob's schedule is moved. */

import type { ErrandRun } from "../../api/errand/resources.js";
import { deployToolsOf } from "../../errand/deploy-marks.js";
import { controllerOf } from "../../kube/objects.js";
import type { Danger } from "../takeover/handover/handover.js";
import { titleOf } from "../takeover/resources.js";
import { hasLostErrand } from "./moves.js";
import { handedBack, isOurs, isStandby, type Pair, takenOver } from "./state.js";

/** Why it cannot be taken over, even by force. */
export function obstacleTo(pair: Pair): string | undefined {
  const { errand } = pair;
  if (errand && !isOurs(errand))
    return `${titleOf(errand)} exists already, and no takeover made it. Rename or delete it`;
  const [active] = handedBack(pair) ? activeRuns(pair) : [];
  return (
    active && `the Errand that was handed back must be made anew, but ${titleOf(active)} has not finished. Wait for it`
  );
}

/** With `isDeclaredActive`, the CronJob's source says `suspend: false`, which the next sync will put back. */
export function dangersOver(pair: Pair, isDeclaredActive = false): Danger[] {
  const { cronJob, errand } = pair;
  const title = titleOf(cronJob);
  const tools = deployToolsOf(cronJob.metadata);
  const owner = controllerOf(cronJob);
  const bothRun = errand && isOurs(errand) && !errand.spec.triggers.suspend && !cronJob.spec.suspend;
  return [
    ...(tools.length > 0
      ? [
          {
            message: `${tools.join(" or ")} ${isDeclaredActive ? "will" : "may"} resume ${title}, and slots would then run twice. In its source, ${isDeclaredActive ? "remove suspend: false" : "set suspend: true or replace it by the Errand"}`,
            blocks: isDeclaredActive || undefined,
          },
        ]
      : []),
    ...(owner
      ? [
          {
            message: `${owner.kind} ${owner.name} controls ${title}, and is likely to resume it. Turn its schedule off there`,
            blocks: true,
          },
        ]
      : []),
    ...(bothRun ? [{ message: `${title} was resumed beside its Errand, so slots may have run twice` }] : []),
    ...lostErrand(pair),
  ];
}

export function dangersBack(pair: Pair): Danger[] {
  const { cronJob, errand } = pair;
  if (errand && (!isOurs(errand) || isStandby(errand))) return [];
  const title = titleOf(cronJob);
  const staysSuspended = errand && !handedBack(pair) && !takenOver(pair) && cronJob.spec.suspend;
  const overlapping = cronJob.spec.concurrencyPolicy === "Allow" ? [] : activeRuns(pair);
  return [
    ...overlapping.map((run) => ({
      message: `${titleOf(run)} goes on, and ${title} does not wait for it. Let it end, or cancel it`,
      blocks: true,
    })),
    ...(staysSuspended
      ? [{ message: `${title} has lost the takeover's mark, so it stays suspended. Resume it afterwards` }]
      : []),
    ...lostErrand(pair),
  ];
}

function lostErrand(pair: Pair): Danger[] {
  const message = `The Errand of ${titleOf(pair.cronJob)} was deleted, so no slot until now is run again`;
  return hasLostErrand(pair) ? [{ message }] : [];
}

function activeRuns({ runs }: Pair): ErrandRun[] {
  return runs.filter(({ status }) => status?.finishTime === undefined);
}
