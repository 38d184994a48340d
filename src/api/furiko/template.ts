import { z } from "zod";
import type { ObjectMeta, PodSpec } from "../../kube/objects.js";
import { listSet, open, withRules } from "../crd.js";
import { MAX_INDEXES } from "./limits.js";

const MAX_AXES = 32;

/** Furiko's clients send an empty string for a choice they leave open. */
export function choiceOrEmpty<const T extends readonly string[]>(
  ...values: T
): z.ZodEnum<z.core.util.ToEnum<T[number] | "">> {
  return z.enum<readonly (T[number] | "")[]>(["", ...values]);
}

export const seconds = z.int().min(0);

const words = z.array(z.string().min(1)).max(MAX_INDEXES);

const parallelism = withRules(
  z.object({
    withCount: z.int().min(1).max(MAX_INDEXES).optional().describe("Runs indexes 0 to N-1, as task.index_num."),
    withKeys: listSet(words).optional().describe("Runs one index for each key, as task.index_key."),
    withMatrix: withRules(
      z.record(z.string(), listSet(words.min(1))).meta({ maxProperties: MAX_AXES, "x-kubernetes-map-type": "atomic" }),
      {
        rule: "self.all(key, key.matches('^[a-z0-9_-]+$'))",
        message: "keys may hold only lower-case letters, digits, _ and -",
        holds: (self) => Object.keys(self).every((key) => /^[a-z0-9_-]+$/.test(key)),
      },
    )
      .optional()
      .describe("Runs one index for each combination, as task.index_matrix.KEY."),
    completionStrategy: choiceOrEmpty("AllSuccessful", "AnySuccessful")
      .default("AllSuccessful")
      .describe("Whether every index must succeed, or one is enough."),
  }),
  {
    rule:
      "(has(self.withCount) ? 1 : 0) + (has(self.withKeys) && size(self.withKeys) > 0 ? 1 : 0) + " +
      "(has(self.withMatrix) && size(self.withMatrix) > 0 ? 1 : 0) == 1",
    message: "set exactly one of withCount, withKeys and withMatrix",
    holds: ({ withCount, withKeys = [], withMatrix = {} }) =>
      [withCount, withKeys.length, Object.keys(withMatrix).length].filter(Boolean).length === 1,
  },
);

const podSpec = open<PodSpec>();

export const jobTemplate = z.object({
  taskTemplate: z
    .object({
      pod: z.object({
        metadata: open<ObjectMeta>().optional().describe("Its labels, annotations and finalizers reach each pod."),
        spec: podSpec
          .meta({
            ...podSpec.meta(),
            "x-kubernetes-map-type": "atomic",
            properties: { restartPolicy: { type: "string", enum: ["", "Never", "OnFailure"] } },
          })
          .describe("A PodSpec. Variables are replaced in each container's image, command, args and env values."),
      }),
    })
    .describe("What each attempt runs."),
  parallelism: parallelism.optional().describe("Runs several indexes at once."),
  maxAttempts: z.int().min(1).max(50).default(1).describe("How often each index is tried."),
  retryDelaySeconds: seconds.optional().describe("The pause between an index's attempts."),
  taskPendingTimeoutSeconds: seconds.optional().describe("Ends an attempt that has not begun in time. 0 turns it off."),
  forbidTaskForceDeletion: z.boolean().optional().describe("Never force-deletes a pod that outlives its grace period."),
});
