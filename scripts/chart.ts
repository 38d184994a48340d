/** The chart's generated files: its CRDs, its admission policies and the schema of its values. */
import { stringify } from "yaml";
import { z } from "zod";
import { admissionPolicies } from "../src/api/errand/admission-policies.js";
import { CHANNEL_FORMATS } from "../src/model/outbox.js";
import { DIALECTS, FOREIGN_DIALECTS } from "../src/registry.js";
import { SENDER_TYPES } from "../src/server/webhooks/senders.js";
import { POD_USERS } from "../src/workload/namespace-policy.js";

const text = z.string();
const matching = (pattern: string): z.ZodString => text.regex(new RegExp(pattern));
const LABEL = "[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?";
const DURATION = "([0-9]+(ms|s|m|h|d))+";
const textMap = z.record(text, text);
const anyObject = z.record(text, z.unknown());
const anyObjects = z.array(anyObject);
const setOf = (item: z.ZodType): z.ZodType => z.array(item).meta({ uniqueItems: true });
/** Helm fills in the defaults and reads null as "remove", so no field is required. A misspelt one is refused. */
const fields = (shape: z.ZodRawShape): z.ZodType => z.strictObject(shape).partial();

const onOffOrAuto = z.union([z.boolean(), z.literal("auto")]);
const quantity = z.union([matching("^[0-9.]+([KMGTPE]i|[mkMGTPE])?$"), z.number().min(0)]);
const computeResources = fields({ cpu: quantity, memory: quantity, "ephemeral-storage": quantity });

const values = fields({
  image: fields({
    repository: text.min(1),
    // `--set image.tag=7` gives a number.
    tag: z.union([text, z.int()]),
    digest: matching("^(sha256:[0-9a-f]{64})?$"),
    pullPolicy: z.enum(["Always", "IfNotPresent", "Never"]),
  }),
  imagePullSecrets: z.array(z.strictObject({ name: text })),
  imageMirror: matching("^([A-Za-z0-9][-.A-Za-z0-9]*(:[0-9]+)?(/[a-z0-9][-._a-z0-9]*)*/?)?$"),
  collector: fields({ resources: fields({ requests: computeResources, limits: computeResources }) }),
  podUsers: z.enum(["", ...POD_USERS]),
  namespaces: setOf(matching(`^${LABEL}$`)),
  namespaceSelector: textMap,
  dialects: setOf(z.enum(FOREIGN_DIALECTS)),
  quarks: fields({ monitoredID: text.min(1), mergeWindow: matching(`^${DURATION}$`) }),
  keptn: fields({
    namespace: matching(`^(${LABEL})?$`),
    images: z.enum(["runner", "stock"]),
    denoImage: text,
    pythonImage: text,
    wait: matching(`^${DURATION}$`),
    retention: matching(`^(${DURATION})?$`),
    channel: text,
    taskNameLabel: z.boolean(),
  }),
  furiko: fields({ namespace: matching(`^(${LABEL})?$`) }),
  rollouts: fields({ gates: z.boolean(), afterRollout: z.boolean(), restart: z.boolean() }),
  policies: fields({ enabled: onOffOrAuto }),
  sets: fields({ enabled: z.boolean() }),
  archive: fields({
    urlSecret: text,
    urlKey: text.min(1),
    caSecret: text,
    caKey: text.min(1),
    retention: matching(`^${DURATION}$`),
  }),
  server: fields({
    enabled: z.boolean(),
    url: matching("^(https?://[^/?#@]+/?)?$"),
    tokenAudiences: setOf(text.min(1)),
    oidc: fields({
      issuer: text,
      clientId: text,
      secret: text,
      clientAuth: z.enum(["", "client_secret_post", "client_secret_basic"]),
      scopes: setOf(text.min(1)),
      usernameClaim: text.min(1),
      usernamePrefix: text,
      groupsClaim: text,
      groupsPrefix: text,
      groupsFilter: text,
      requiredClaims: z.record(text, z.union([text.min(1), z.boolean(), z.array(text.min(1)).min(1)])),
      assumeEmailVerified: z.boolean(),
      sessionDuration: matching(`^${DURATION}$`),
    }),
    trustedProxies: setOf(matching("^[0-9A-Fa-f:.]+(/[0-9]{1,3})?$")),
    service: fields({ annotations: textMap }),
    ingress: fields({ enabled: z.boolean(), className: text, annotations: textMap, tlsSecret: text }),
    httpRoute: fields({
      enabled: z.boolean(),
      parentRefs: anyObjects,
      annotations: textMap,
      requestTimeout: matching("^([0-9]{1,5}(h|m|s|ms)){0,4}$"),
    }),
    networkPolicy: fields({ enabled: z.boolean(), from: anyObjects, egress: anyObjects }),
    senders: z.record(
      text,
      z.strictObject({ type: z.enum(SENDER_TYPES), secret: text.or(z.array(text).min(1).max(2)) }),
    ),
    sendersSecret: text,
    rateLimit: z.int().min(1).max(1_000_000),
    replicas: z.int().min(0).max(100),
    resources: anyObject,
    extraArgs: z.array(text),
    extraEnv: anyObjects,
    extraVolumes: anyObjects,
    extraVolumeMounts: anyObjects,
  }),
  crds: fields({ install: z.boolean(), adopt: z.boolean() }),
  rbac: fields({ create: z.boolean(), aggregate: z.boolean() }),
  serviceAccount: fields({ create: z.boolean(), name: text.min(1), annotations: textMap }),
  admissionPolicy: fields({
    names: onOffOrAuto,
    enabled: z.boolean(),
    validationActions: z.array(z.enum(["Deny", "Warn", "Audit"])).min(1),
  }),
  // No pattern for a URL: Helm's refusal would quote it.
  channels: z.record(
    text,
    z
      .strictObject({
        format: z.enum(CHANNEL_FORMATS),
        ...{ url: text, headers: textMap, routingKey: text, severity: text },
        ...{ from: text, to: text.or(z.array(text)), username: text, password: text, insecure: z.boolean() },
      })
      .partial(),
  ),
  channelsSecret: text,
  otlp: fields({
    endpoint: text,
    protocol: z.enum(["http/protobuf", "http/json"]),
    metrics: z.boolean(),
    traces: z.boolean(),
    headers: textMap,
    headersSecret: text,
  }),
  serviceMonitor: fields({ enabled: z.boolean(), interval: matching(`^${DURATION}$`), labels: textMap }),
  prometheusRule: fields({ enabled: z.boolean(), labels: textMap }),
  dashboard: fields({ enabled: z.boolean(), labels: textMap }),
  replicas: z.int().min(0).max(100),
  leaseDuration: matching(`^${DURATION}$`),
  logLevel: z.enum(["debug", "info", "warn", "error"]),
  httpPort: z.int().min(1024).max(65535),
  resources: anyObject,
  podDisruptionBudget: fields({ enabled: z.boolean() }),
  podLabels: textMap,
  podAnnotations: textMap,
  priorityClassName: text,
  nodeSelector: textMap,
  tolerations: anyObjects,
  affinity: anyObject,
  topologySpreadConstraints: anyObjects,
  podSecurityContext: anyObject,
  securityContext: anyObject,
  extraArgs: z.array(text),
  extraEnv: anyObjects,
  extraVolumes: anyObjects,
  extraVolumeMounts: anyObjects,
  // For use as a subchart: Helm adds `global`, and a parent's `condition` reads `enabled`.
  global: anyObject,
  enabled: z.boolean(),
});

export function valuesSchema(): object {
  return z.toJSONSchema(values, { target: "draft-7" });
}

/** By path. Helm never upgrades what is in chart/crds/, so a template reads these instead. */
export const crdFiles = await renderCrds();

async function renderCrds(): Promise<Record<string, string>> {
  const files: Record<string, string> = {};
  for (const dialect of DIALECTS) {
    for (const crd of await dialect.crds()) {
      files[`chart/files/crds/${dialect.name}/${crd.metadata.name}.yaml`] = generated(crd);
    }
  }
  return files;
}

const placeholders = { install: "<install>", operator: "<operator>", server: "<server>" };

/** By path, for each of the two values under `admissionPolicy`. */
export const admissionFiles = {
  "chart/files/admission/names.yaml": generated(admissionPolicies({ ...placeholders, checksVerbs: false })),
  "chart/files/admission/enabled.yaml": generated(admissionPolicies({ ...placeholders, checksVerbs: true })),
};

function generated(value: unknown): string {
  const yaml = stringify(value, { version: "1.1", aliasDuplicateObjects: false, lineWidth: 0 });
  return `# Generated by \`npm run generate\`.\n${yaml}`;
}
