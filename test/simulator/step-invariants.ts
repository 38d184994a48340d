/** What docs/steps.md promises, judged by the pods that were made and the tasks that ran. */
import { outcomeOf, ownerOf } from "../faults/rig/kinds.js";
import type { Json } from "../support/cluster.js";
import type { Execution } from "./cluster/node.js";
import { isA, PODS } from "./cluster/resources.js";
import { endingOf, variableOf } from "./invariants.js";
import type { Judge, Tenant } from "./tenant.js";

const stepOf = (pod: Json): string => pod.metadata.labels["errand.dev/step"];

/** For an Errand whose steps keep their names and needs through edits. */
export function stepJudge(tenant: Tenant, errand: string): Judge {
  /** As last seen, by name. They outlast their objects. */
  const runs = new Map<string, Json>();
  /** The pods that were made in time, as last seen, by the name of their run and then by UID. */
  const pods = new Map<string, Map<string, { pod: Json; isLive: boolean; isLate: boolean }>>();
  const resumedBy = new Map<string, string>();

  const specOf = (run: Json, step: string): Json => run.status.work.steps.find(({ name }: Json) => name === step);
  const statusOf = (run: Json, step: string): Json => run.status.steps.find(({ name }: Json) => name === step);
  const ancestorsOf = (run: Json, step: string): string[] =>
    specOf(run, step).needs.flatMap((name: string) => [name, ...ancestorsOf(run, name)]);
  const chainOf = (run: Json): Json[] => [run, ...(run.spec.resume ? chainOf(runs.get(run.spec.resume)) : [])];
  const completed = (among: Json[], step: string): Execution[] =>
    tenant.executions.filter(
      ({ pod, completed }) =>
        completed && stepOf(pod) === step && among.some(({ metadata }) => metadata.uid === ownerOf(pod).uid),
    );

  /** Every index of the step has done its work, in this run or in one that it resumes. */
  function isDone(run: Json, step: string): boolean {
    const keys = specOf(run, step).parallel ? (run.status.results.KEYS.match(/\w/g) ?? []) : [undefined];
    const done = completed(chainOf(run), step).map(({ pod }) => variableOf(pod, "ERRAND_KEY"));
    return keys.every((key: string) => done.includes(key));
  }

  function judgeNewPod(pod: Json, run: Json): void {
    const step = stepOf(pod);
    const ancestors = ancestorsOf(run, step);
    const { when = "Success" } = specOf(run, step);
    for (const other of pods.get(run.metadata.name)?.values() ?? []) {
      const { name } = other.pod.metadata;
      if (other.isLive && !wasStopped(run, name) && ancestors.includes(stepOf(other.pod)))
        tenant.fail("Steps", pod, `was made while ${name}, which it needs, was live`);
      if (!wasStopped(run, pod.metadata.name) && ancestorsOf(run, stepOf(other.pod)).includes(step))
        tenant.fail("Steps", pod, `was made after ${name}, which needs it`);
    }
    const hasFailed = ({ phase, reason }: Json): boolean => phase === "Failed" || reason === "RunTimeout";
    if (when === "Failure" && !ancestors.some((name) => hasFailed(statusOf(run, name))))
      tenant.fail("Steps", pod, "handles a failure, but nothing that it needs has failed");
    if (when !== "Success") return;
    const undone = ancestors.find((name) => !isDone(run, name));
    if (undone) tenant.fail("Steps", pod, `was made before step ${undone} had done its work`);
    if (specOf(run, step).if && variableOf(pod, "FLAG") !== "true") tenant.fail("Steps", pod, "ran against its if");
    const chain = chainOf(run);
    for (const [place, earlier] of chain.slice(1).entries()) {
      if (chain[place].status.work.resumed.redone?.includes(step)) break;
      const { phase, attempts = [] } = statusOf(earlier, step);
      const key = variableOf(pod, "ERRAND_KEY");
      const index = key && earlier.status.results?.KEYS.match(/\w/g)?.indexOf(key);
      const isRepeat = attempts.some(
        (each: Json) => each.index === index && each.result === "Succeeded" && !each.reason,
      );
      if (phase === "Succeeded" || isRepeat) tenant.fail("Steps", pod, `repeats a success of ${earlier.metadata.name}`);
    }
  }

  /** The create of such a pod may have been under way when it was given up. */
  function wasStopped(run: Json, pod: string): boolean {
    const attempts = run.status.steps.flatMap(({ attempts = [] }: Json) => attempts);
    return attempts.some(({ name, result, uid }: Json) => name === pod && result === "Stopped" && !uid);
  }

  function judgeEnd(run: Json, outcome: string): void {
    for (const { name, phase, attempts = [] } of run.status.steps) {
      const { when, template } = specOf(run, name);
      if (phase === "Succeeded" && !isDone(run, name)) tenant.fail("P1", run, `has a false success in step ${name}`);
      if (outcome === "Succeeded" && !["Succeeded", "Skipped"].includes(phase))
        tenant.fail("P1", run, `succeeded, but its step ${name} is ${phase}`);
      const hasRun = attempts.length > 0 && (phase !== "Succeeded" || completed([run], name).length > 0);
      if (when === "Always" && !hasRun && !run.metadata.deletionTimestamp)
        tenant.fail("Steps", run, `ended without running its Always step ${name}`);
      if (name === "s0" || phase !== "Succeeded" || !template.spec.containers[0].envFrom.length) continue;
      const minted = completed(chainOf(run), "s0").map(({ input }) => `${errand}(${input})`);
      if (!completed(chainOf(run), name).some(({ input }) => minted.includes(input)))
        tenant.fail("P5", run, `gave step ${name} the Secret of another run`);
    }
  }

  return {
    observe(change) {
      const { before, after, object, origin } = change;
      if (object.kind === "ErrandRun" && object.spec.errand === errand) {
        const { name } = object.metadata;
        runs.set(name, object);
        const { resume } = object.spec;
        if (resume && object.status.startTime && (resumedBy.get(resume) ?? name) !== name)
          tenant.fail("Steps", object, `resumes ${resume}, which ${resumedBy.get(resume)} has resumed`);
        if (resume && object.status.startTime) resumedBy.set(resume, name);
        const outcome = endingOf(change);
        if (outcome && object.status.steps) judgeEnd(object, outcome);
      }
      if (!isA(PODS, object) || object.metadata.labels?.["errand.dev/errand"] !== errand) return;
      const run = object.metadata.labels["errand.dev/run"];
      const known = pods.get(run) ?? new Map();
      if (!before && !origin.late) judgeNewPod(object, runs.get(run));
      else if (!known.has(object.metadata.uid)) return;
      // A create can land after its attempt was given up, and the status may then come to show its UID.
      const isLate = known.get(object.metadata.uid)?.isLate ?? wasStopped(runs.get(run), object.metadata.name);
      const neverStarts = object.metadata.deletionTimestamp && !object.spec.nodeName;
      pods.set(
        run,
        known.set(object.metadata.uid, {
          pod: object,
          isLive: after && !outcomeOf(object) && !neverStarts && !isLate,
          isLate,
        }),
      );
    },
  };
}
