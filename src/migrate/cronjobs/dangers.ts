/** What someone should know before a CronJob's schedule is moved. */

import type { ErrandRun } from "../../api/errand/resources.js";
import { editsSinceTakeover } from "../../errand/definition/taken-over.js";
import { deployToolsOf } from "../../errand/deploy-marks.js";
import { controllerOf } from "../../kube/objects.js";
import type { Danger } from "../takeover/handover/handover.js";
import { titleOf } from "../takeover/resources.js";
import { hasLostErrand } from "./moves.js";
import { type CronJobPair, handedBack, isOurs, isStandby, takenOver } from "./state.js";

/** Why it cannot be taken over, even by force. */
export function obstacleTo(pair: CronJobPair): string | undefined {
  const { errand } = pair;
  if (errand && !isOurs(errand))
    return `${titleOf(errand)} exists already, and no takeover made it. Rename or delete it`;
  const [active] = handedBack(pair) ? activeRuns(pair) : [];
  return (
    active && `the Errand that was handed back must be made anew, but ${titleOf(active)} has not finished. Wait for it`
  );
}

/** `declaredSuspend` is what the CronJob's source says, which the next sync will put back. */
export function dangersOver(pair: CronJobPair, declaredSuspend?: unknown): Danger[] {
  const { cronJob, errand } = pair;
  const title = titleOf(cronJob);
  const owner = controllerOf(cronJob);
  const bothRun = errand && isOurs(errand) && !errand.spec.triggers.suspend && !cronJob.spec.suspend;
  return [
    ...fromSource(pair, declaredSuspend),
    ...lostEdits(pair),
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

function fromSource(pair: CronJobPair, declaredSuspend: unknown): Danger[] {
  const title = titleOf(pair.cronJob);
  const tools = deployToolsOf(pair.cronJob.metadata).join(" or ");
  const twice = "and slots would then run twice";
  const replace = "Afterwards, once its Jobs have ended, replace it there by what errand convert prints";
  if (declaredSuspend === false) {
    const message = `${tools || "kubectl apply"} will resume ${title}, ${twice}. First remove suspend: false from its source, and deploy that`;
    return [{ message, blocks: tools ? true : undefined }];
  }
  if (declaredSuspend === true && takenOver(pair)?.suspended === false) {
    const message = `The source of ${title} says suspend: true, which errand convert would copy. Remove triggers.suspend from what it prints, or the schedule stops`;
    return [{ message }];
  }
  return tools
    ? [
        {
          message: `${tools} may resume ${title} if its source sets suspend, ${twice}. Leave that field out. ${replace}`,
        },
      ]
    : [];
}

function lostEdits(pair: CronJobPair): Danger[] {
  const { cronJob, errand } = pair;
  if (!errand || handedBack(pair)) return [];
  const edited = editsSinceTakeover(cronJob, errand);
  const message = `${titleOf(errand)} has been edited too, and would get the CronJob's spec. Make the CronJob's change in it yourself, and delete the CronJob`;
  return edited.cronJob && edited.errand ? [{ message, blocks: true }] : [];
}

export function dangersBack(pair: CronJobPair): Danger[] {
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

function lostErrand(pair: CronJobPair): Danger[] {
  const message = `The Errand of ${titleOf(pair.cronJob)} was deleted, so no slot until now is run again`;
  return hasLostErrand(pair) ? [{ message }] : [];
}

function activeRuns({ runs }: CronJobPair): ErrandRun[] {
  return runs.filter(({ status }) => status?.finishTime === undefined);
}
