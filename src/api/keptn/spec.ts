/** Keptn's two kinds, in each version that it serves. Types describe `v1` as the API server returns it. */
import { z } from "zod";
import type { Container, PodSpec } from "../../kube/objects.js";
import type { StoredRun } from "../../model/stored/run.js";
import { countOf, dateTime, open, outbox, type Rule, withRules } from "../crd.js";

export type TaskSpec = z.output<typeof taskSpec>;
export type TaskStatus = Partial<z.output<typeof taskStatus>>;
export type DefinitionSpec = z.output<typeof definitionFields>;
export type RuntimeSpec = z.output<typeof runtime>;

const text = (description: string): z.ZodOptional<z.ZodString> => z.string().optional().describe(description);
const stringMap = z.record(z.string(), z.string());

const retries = z.int32().default(10);

// As loose as Keptn's, so that every stored object stays writable. A task whose timeout cannot be read fails alone.
const timeout = z
  .string()
  .regex(/^0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$/)
  .default("5m");

const parameters = z
  .object({ map: stringMap.optional().describe("Reaches a script as the JSON object in DATA.") })
  .optional()
  .describe("Merged by key: the definition, then its parents, then the task. The first value that is not empty wins.");

const secureParameters = z
  .object({ secret: text("A Secret in the task's namespace. Its key SECURE_DATA becomes that variable.") })
  .optional()
  .describe("One Secret is used: the task's, else the definition's, else a parent's.");

const contextStrings = z.object({
  workloadName: text("The workload that the task is for."),
  appName: text("The application that the task is for."),
  appVersion: text("The application's version."),
  workloadVersion: text("The workload's version."),
  taskType: text("Usually pre, post or promotion."),
  objectType: text("Usually Workload or App."),
});

const CONTEXT = "Reaches the task as the JSON object in KEPTN_CONTEXT.";

const taskSpec = z.object({
  taskDefinition: z.string().describe("The KeptnTaskDefinition to run, from this namespace or else the fallback one."),
  context: contextStrings
    .extend({ metadata: stringMap.optional().describe("More context. A traceparent here is continued.") })
    .optional()
    .describe(CONTEXT),
  parameters,
  secureParameters,
  checkType: text("Usually pre, post or promotion. It only labels metrics and traces."),
  retries: retries.describe("How many times a failed task is tried again."),
  timeout: timeout.describe("The limit for all tries together, such as 30s or 1.5h. 0 means none."),
});

const taskStatus = z.object({
  status: z.string().default("Pending").describe("Pending, Progressing, Succeeded or Failed."),
  jobName: text("The Job that runs the task."),
  startTime: dateTime.optional().describe("When the task was first seen."),
  endTime: dateTime.optional().describe("When the task ended."),
  reason: text("Why the task waits or failed, in one word."),
  message: text("Why the task waits or failed."),
  outbox,
  errand: open<StoredRun & { format: 1 }>().optional().describe("The operator's own record. Do not edit it."),
});

const named = (description: string): z.ZodOptional<z.ZodObject<{ name: z.ZodOptional<z.ZodString> }>> =>
  z
    .object({ name: text("Its name.") })
    .optional()
    .describe(description);

const runtime = z.object({
  functionRef: named("A definition whose script and runtime are used. It wins over the other sources."),
  inline: z
    .object({ code: text("The script's text.") })
    .optional()
    .describe("The script itself. It wins over configMapRef and httpRef."),
  configMapRef: named("A ConfigMap beside this definition, with the script under the key code. It wins over httpRef."),
  httpRef: z
    .object({ url: text("The script's URL.") })
    .optional()
    .describe("Where the pod downloads the script, at every try."),
  parameters,
  secureParameters,
  cmdParameters: text("Options for the Python interpreter. Deno ignores them."),
});

const pod = z.object({
  resources: open<NonNullable<Container["resources"]>>().optional().describe("Of a script's container."),
  containerSecurityContext: open<NonNullable<Container["securityContext"]>>()
    .optional()
    .describe("Of a script's container."),
  securityContext: open<NonNullable<PodSpec["securityContext"]>>().optional().describe("As in a pod."),
  nodeSelector: stringMap.optional().describe("As in a pod."),
  affinity: open<NonNullable<PodSpec["affinity"]>>().optional().describe("As in a pod."),
  tolerations: z.array(open<NonNullable<PodSpec["tolerations"]>[number]>()).optional().describe("As in a pod."),
  priorityClassName: text("As in a pod."),
});

const definitionFields = z.object({
  container: open<Container>()
    .meta({ properties: { name: { type: "string" } }, required: ["name"] })
    .optional()
    .describe("Runs this container."),
  deno: runtime.optional().describe("Runs a script with Deno."),
  function: runtime.optional().describe("The former name of deno."),
  python: runtime.optional().describe("Runs a script with Python."),
  retries: retries.describe("Has no effect on a KeptnTask, which has its own."),
  timeout: timeout.describe("Has no effect on a KeptnTask, which has its own."),
  ttlSecondsAfterFinished: z.int32().default(300).describe("How long a finished Job is kept. The task stays."),
  serviceAccount: z
    .object({ name: z.string().describe("A service account in the task's namespace.") })
    .optional()
    .describe("Who the pod runs as."),
  automountServiceAccountToken: z
    .object({ type: z.boolean().describe("Whether the token is mounted.") })
    .optional()
    .describe("As in a pod."),
  imagePullSecrets: z
    .array(z.object({ name: z.string().default("").describe("A Secret in the task's namespace.") }))
    .optional()
    .describe("As in a pod."),
  pod: pod.optional().describe("Resources, security and placement of the task's pod. Keptn does not have this field."),
});

const definitionStatus = z.object({
  function: z
    .object({ configMap: text("Its name.") })
    .optional()
    .describe("The ConfigMap that holds the script."),
});

const RUNTIMES = ["container", "deno", "python", "function"] as const;

const oneRuntime: Rule<DefinitionSpec> = {
  rule: `${countOf(RUNTIMES)} == 1`,
  message: "set exactly one of container, deno and python (function is the former name of deno)",
  holds: (self) => RUNTIMES.filter((field) => self[field]).length === 1,
};

function task(spec: z.ZodType): z.ZodType {
  return z
    .object({ spec: spec.optional().describe("What to run."), status: taskStatus.optional().describe("How it went.") })
    .describe("One run of a KeptnTaskDefinition. To run it again, create another.");
}

function definition(spec: z.ZodType): z.ZodType {
  return z
    .object({ spec: spec.describe("What runs."), status: definitionStatus.optional().describe("Where its script is.") })
    .describe("A container or a script that KeptnTasks can run.");
}

const formerField = z.string().describe("Not read. Use context.");

const firstTask = task(
  taskSpec.omit({ retries: true, timeout: true }).extend({
    context: contextStrings.required().describe(CONTEXT),
    app: formerField,
    appVersion: formerField,
    workload: formerField,
    workloadVersion: formerField,
  }),
);
const firstDefinition = definition(
  z.object({ function: runtime.omit({ cmdParameters: true }).optional().describe("Runs a script with Deno.") }),
);
const presentDefinition = definition(withRules(definitionFields, oneRuntime));

/** The storage version first. */
export const VERSIONS: readonly { name: string; task: z.ZodType; definition: z.ZodType }[] = [
  { name: "v1", task: task(taskSpec), definition: presentDefinition },
  { name: "v1alpha1", task: firstTask, definition: firstDefinition },
  { name: "v1alpha2", task: firstTask, definition: firstDefinition },
  {
    name: "v1alpha3",
    task: task(taskSpec.extend({ context: contextStrings.optional().describe(CONTEXT) })),
    definition: presentDefinition,
  },
  { name: "v1beta1", task: task(taskSpec), definition: presentDefinition },
];
