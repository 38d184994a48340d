/**
 * The fields of a spec that stored hashes cover. They are named at every depth because the API server fills a new
 * default into every stored Errand, and a hash that changed with it would rerun errands on upgrade.
 * Name a new field here only if it has no default.
 */
import { canonicalJson, isRecord } from "../../model/json.js";

/** `true` takes a value whole: a scalar, a map, or a part that the schema leaves open. */
export type Fields = true | { readonly [field: string]: Fields };

function whole(names: string): Record<string, true> {
  return Object.fromEntries(names.split(" ").map((name) => [name, true]));
}

const input = whole("secret configMap");

const TASK_FIELDS = {
  ...whole("template jobTemplate"),
  script: {
    ...whole("runtime source url sha256 image env envFrom resources serviceAccountName"),
    configMap: whole("name key"),
    pod: {
      ...whole("labels annotations nodeSelector tolerations affinity priorityClassName"),
      ...whole("securityContext containerSecurityContext volumes volumeMounts"),
      imagePullSecrets: whole("name"),
    },
  },
  parallel: whole("count keys matrix limit until failFast keysFrom"),
  outputs: whole("secret configMap file when versions type labels annotations"),
  results: true as const,
  restart: whole("kind name"),
};

export const STEP_FIELDS = {
  ...TASK_FIELDS,
  ...whole("name needs when if allowFailure"),
  errand: whole("name parameters"),
};

export const WORK_FIELDS = {
  ...TASK_FIELDS,
  steps: STEP_FIELDS,
  workspace: whole("size storageClassName accessMode release"),
};

const RETRY_FIELDS = {
  ...whole("maxAttempts delay backoff maxDelay exceptExitCodes disruptions onExitCodes"),
  outOfMemory: whole("factor max"),
};

export const SCHEDULE_FIELDS = whole("cron timeZone notBefore notAfter");

/** Without `triggers.suspend` and `suspendUntil`: suspending and resuming must not repeat a migration that failed. */
export const EDIT_FIELDS = {
  ...WORK_FIELDS,
  steps: {
    ...STEP_FIELDS,
    approval: whole("count expiresAfter"),
    retry: RETRY_FIELDS,
    timeouts: whole("pending attempt"),
  },
  triggers: {
    once: whole("key"),
    onChange: { debounce: true as const, also: input, ignore: input },
    schedule: {
      ...SCHEDULE_FIELDS,
      catchUp: whole("limit within"),
      except: { dates: true as const, configMap: whole("name key") },
    },
    after: whole("errand"),
    afterRollout: whole("kind name"),
  },
  concurrency: whole("policy limit maxQueued locks"),
  parameters: whole("name type default required pattern values description"),
  retry: RETRY_FIELDS,
  timeouts: whole("queued pending attempt run"),
  history: whole("succeeded failed skipped ttl logTail"),
  ...whole("overdueAfter warnAfter"),
  approval: whole("count expiresAfter"),
  notify: whole("channel events parameters"),
};

/** The named fields that are set, as canonical JSON. */
export function textOf(value: unknown, fields: Fields): string {
  return canonicalJson(pick(value, fields));
}

function pick(value: unknown, fields: Fields): unknown {
  if (fields === true) return value;
  if (Array.isArray(value)) return value.map((item) => pick(item, fields));
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(fields).map(([name, inner]) => [name, pick(value[name], inner)]));
}
