/** Which features have met in one run that the model judged. */
import type { Json } from "../../support/cluster.js";
import { attemptsOf } from "../model/attempts.js";
import { isAllowedFailure } from "../model/choices.js";
import { editionFor, type Run, statusOf } from "../model/ledger.js";
import { isPause, type Step } from "../model/plan.js";

const ran = (test: (step: Step) => unknown) => (run: Run) =>
  editionFor(run).steps.some((step) => test(step) && attemptsOf(run, step).length > 0);
const hadAttempt = (test: (attempt: Json) => boolean) => (run: Run) =>
  editionFor(run).steps.some((step) => attemptsOf(run, step).some(test));
const waited =
  (...reasons: string[]) =>
  (run: Run) =>
    reasons.some((reason) => run.waits.has(reason));
const hasTrigger = (name: string) => (run: Run) => editionFor(run).spec.triggers[name];

/** A trigger counts where the Errand has it, since any run can take its place. The others must have had an effect. */
const FEATURES: Record<string, (run: Run) => unknown> = {
  once: hasTrigger("once"),
  onChange: hasTrigger("onChange"),
  schedule: hasTrigger("schedule"),
  after: hasTrigger("after"),
  afterRollout: hasTrigger("afterRollout"),
  parameters: ({ object }) => object.spec.parameters,
  secret: ({ secret }) => secret,
  key: ({ object }) => object.spec.key,
  rerun: ({ object }) => object.spec.note === "rerun",
  resume: ({ earlier }) => earlier,
  backfill: ({ object }) => object.spec.backfill,
  approval: ({ approvals }) => approvals.some(({ shown }) => !shown.step),
  stepApproval: ran(({ approval }) => approval),
  pause: (run) => editionFor(run).steps.some((step) => isPause(step) && statusOf(run, step).approval?.grantTime),
  freeze: waited("Frozen"),
  limit: waited("ConcurrencyLimit", "WaitingForLock", "PolicyLimit"),
  steps: ran(({ name }) => name),
  handler: ran(({ isHandler }) => isHandler),
  if: ran(({ spec }) => spec.if),
  parallel: ran(({ spec }) => spec.parallel),
  matrix: ran(({ spec }) => spec.parallel?.matrix),
  script: ran(({ spec }) => spec.script),
  job: ran(({ spec }) => spec.jobTemplate),
  restart: ran(({ spec }) => spec.restart),
  call: ran(({ spec }) => spec.errand),
  child: ({ parent }) => parent,
  outputs: ({ object }) => object.status.outputs,
  workspace: (run) => editionFor(run).spec.workspace,
  retry: hadAttempt(({ number }) => number > 1),
  outOfMemory: hadAttempt(({ outOfMemory }) => outOfMemory),
  allowFailure: (run) => editionFor(run).steps.some((step) => isAllowedFailure(run, step)),
  variable: ran(({ spec }) => spec.template?.spec.containers[0].image.includes("$(")),
  timeout: hadAttempt(({ reason }) => /Timeout$/.test(reason)),
  eviction: hadAttempt(({ reason }) => reason === "Evicted" || reason === "Preempted"),
  cancel: ({ object, deleted }) => object.spec.cancel || deleted,
};

/** A run is made in one way, a resume has no parameters of its own, and a backfill or a child takes no key. */
const INVALID = [
  "key+child",
  "rerun+child",
  "backfill+child",
  "rerun+resume",
  "rerun+backfill",
  "resume+backfill",
  "parameters+resume",
  "key+backfill",
];

function pairsAmong(names: readonly string[]): string[] {
  return names.flatMap((first, place) => names.slice(place + 1).map((second) => `${first}+${second}`));
}

export const VALID_PAIRS = pairsAmong(Object.keys(FEATURES)).filter((pair) => !INVALID.includes(pair));

export function pairsIn(run: Run): string[] {
  return run.start ? pairsAmong(Object.keys(FEATURES).filter((name) => FEATURES[name](run))) : [];
}

/** A table of how many seeds each pair has met in. */
export function tableOf(seeds: readonly (readonly string[])[]): string[] {
  const names = Object.keys(FEATURES);
  const cell = (pair: string): string =>
    (INVALID.includes(pair) ? "-" : `${Math.min(seeds.filter((pairs) => pairs.includes(pair)).length, 99)}`).padStart(
      3,
    );
  return names.map(
    (name, row) =>
      `${names
        .slice(0, row)
        .map((first) => cell(`${first}+${name}`))
        .join("")}  ${name}`,
  );
}
