/** How to ask each API for a one-pod run, and how to tell that it has finished. Only their public fields are used. */
import { errandRuns, errands } from "../src/api/errand/resources.js";
import { jobs, pods, type Resource } from "../src/kube/objects.js";
import type { Json } from "../test/support/cluster.js";
import { job as furikoJob } from "../test/support/furiko.js";
import { keptnDefinition, keptnTask } from "../test/support/keptn.js";
import { conditionOf, errand, isFinished } from "../test/support/manifests.js";
import { quarksJob } from "../test/support/quarks.js";
import type { Space } from "./space.js";

export interface Api {
  readonly name: string;
  /** What is watched for the end. */
  readonly runs: Resource;
  /** Makes what all runs in a namespace share. */
  prepare?(space: Space): Promise<unknown>;
  start(space: Space, name: string): Promise<unknown>;
  isFinished(run: Json): boolean;
}

export const container = { name: "task", image: "busybox:1.35", command: ["true"] };
export const template = { spec: { containers: [container] } };
export const jobSpec = { template: { spec: { ...template.spec, restartPolicy: "Never" } } };

export function reading(secret: string): Json {
  return { spec: { containers: [{ ...container, envFrom: [{ secretRef: { name: secret } }] }] } };
}

export function runOf(errandName: string, name: string): Json {
  return { metadata: { name }, spec: { errand: errandName } };
}

export function isSeen({ metadata, status }: Json): boolean {
  return status?.observedGeneration === metadata.generation;
}

export const native: Api = {
  name: "errand",
  runs: errandRuns,
  // History is kept, as the other APIs keep theirs.
  prepare: (space) =>
    space.create(errands, errand("task", { template, concurrency: { policy: "Allow" }, history: { succeeded: 1e6 } })),
  start: (space, name) => space.create(errandRuns, runOf("task", name)),
  isFinished,
};

export const batch: Api = {
  name: "Job",
  runs: jobs,
  start: (space, name) => space.create(jobs, { metadata: { name }, spec: jobSpec }),
  isFinished: (job) => conditionOf(job, "Complete")?.status === "True",
};

const quarks: Api = {
  name: "quarks",
  runs: { apiVersion: "quarks.cloudfoundry.org/v1alpha1", kind: "QuarksJob", plural: "quarksjobs" },
  start: (space, name) => space.create(quarks.runs, quarksJob(name, "now", template)),
  isFinished: ({ status }) => status?.completed === true,
};

const keptn: Api = {
  name: "keptn",
  runs: { apiVersion: "lifecycle.keptn.sh/v1", kind: "KeptnTask", plural: "keptntasks" },
  prepare: (space) =>
    space.create(
      { ...keptn.runs, kind: "KeptnTaskDefinition", plural: "keptntaskdefinitions" },
      keptnDefinition("task", { container }),
    ),
  start: (space, name) => space.create(keptn.runs, keptnTask(name, "task")),
  isFinished: ({ status }) => status?.status === "Succeeded",
};

const furiko: Api = {
  name: "furiko",
  runs: { apiVersion: "execution.furiko.io/v1alpha1", kind: "Job", plural: "jobs" },
  start: (space, name) => space.create(furiko.runs, furikoJob(name, { template: { taskTemplate: { pod: template } } })),
  isFinished: ({ status }) => status?.phase === "Succeeded",
};

export const APIS = [native, quarks, keptn, furiko];

/** The least that stands between a trigger and its pod, for a control plane that has no operator. */
export async function threeWrites(space: Space, name: string): Promise<void> {
  await space.create(errandRuns, runOf("task", name));
  await space.patch(errandRuns, name, { status: { phase: "Pending" } });
  await space.create(pods, { ...jobSpec.template, metadata: { name } });
}
