import { z } from "zod";
import type { Container, EnvVar, PodSpec, SecurityContext, Volume, VolumeMount } from "../../kube/objects.js";
import { matching, open, withRules } from "../crd.js";
import { exactlyOneOf, fileName, objectName, processText } from "./fields.js";
import { MAX_SOURCE_BYTES } from "./limits.js";

const stringMap = z.record(z.string(), z.string());

const pod = z.strictObject({
  labels: stringMap.optional().describe("As in a pod's metadata."),
  annotations: stringMap.optional().describe("As in a pod's metadata."),
  nodeSelector: stringMap.optional().describe("As in a pod."),
  tolerations: z.array(open<NonNullable<PodSpec["tolerations"]>[number]>()).optional().describe("As in a pod."),
  affinity: open<NonNullable<PodSpec["affinity"]>>().optional().describe("As in a pod."),
  priorityClassName: objectName.optional().describe("As in a pod."),
  imagePullSecrets: z
    .array(z.strictObject({ name: z.string().min(1).max(253).describe("The name of a Secret in this namespace.") }))
    .optional()
    .describe("As in a pod."),
  securityContext: open<NonNullable<PodSpec["securityContext"]>>()
    .optional()
    .describe("As in a pod. A user, group or seccomp profile here replaces the script's usual one."),
  containerSecurityContext: open<SecurityContext>()
    .optional()
    .describe("As a container's securityContext. Each field replaces the script's usual one."),
  volumes: z.array(open<Volume>()).optional().describe("As in a pod. Their Secrets and ConfigMaps are inputs."),
  volumeMounts: z.array(open<VolumeMount>()).optional().describe("As in a container."),
});

export const script = withRules(
  z.strictObject({
    runtime: z.enum(["shell", "python", "deno"]).describe("The interpreter, which also picks the stock image."),
    source: processText(MAX_SOURCE_BYTES, "put a longer script in a ConfigMap")
      .optional()
      .describe("The script's text, run as written."),
    configMap: z
      .strictObject({
        name: objectName.describe("The name of a ConfigMap in this namespace."),
        key: fileName.describe("The key that holds the script."),
      })
      .optional()
      .describe("Where the script is kept. It is an input, so an edit fires onChange."),
    url: matching("^https?://[!-~]+$", 2048, "must be an http:// or https:// URL, with spaces and non-ASCII escaped")
      .optional()
      .describe("Where the pod downloads the script, at every attempt."),
    sha256: matching("^[0-9a-fA-F]{64}$", 128, "must be 64 hexadecimal digits, as sha256sum prints them")
      .optional()
      .describe("The download's checksum. If it differs, the attempt fails and nothing is run."),
    strict: z
      .boolean()
      .optional()
      .describe("Whether a shell script runs under set -e and pipefail. True if not set. Changing it reruns nothing."),
    image: z.string().min(1).max(1024).optional().describe("Replaces the stock image. It needs sh and the runtime."),
    env: z.array(open<EnvVar>()).optional().describe("As in a container."),
    envFrom: z.array(open<NonNullable<Container["envFrom"]>[number]>()).optional().describe("As in a container."),
    resources: open<NonNullable<Container["resources"]>>().optional().describe("As in a container."),
    serviceAccountName: objectName.optional().describe("As in a pod."),
    pod: pod.optional().describe("Metadata, placement, security and volumes of the script's pod."),
  }),
  exactlyOneOf("source", "configMap", "url"),
  {
    rule: "!has(self.sha256) || has(self.url)",
    message: "sha256 checks a download; set url or remove sha256",
    holds: (self) => self.sha256 === undefined || self.url !== undefined,
  },
  {
    rule: "!has(self.strict) || self.runtime == 'shell'",
    message: "strict is for runtime shell; remove it",
    holds: (self) => self.strict === undefined || self.runtime === "shell",
  },
);
