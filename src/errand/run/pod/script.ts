import type { ScriptSpec } from "../../../api/errand/spec.js";
import type { PodTemplateSpec } from "../../../kube/objects.js";
import { type FieldError, fieldError } from "../../../model/result.js";
import { LAUNCHER_VOLUME, TASK_ENDED_VOLUME } from "../../../workload/collector.js";
import { type NamespacePolicy, NO_POLICY } from "../../../workload/namespace-policy.js";
import { volumesProblem } from "../../../workload/pod-shape.js";
import { type ScriptSource, scriptContainer } from "../../../workload/script.js";
import { scriptSecurityContext } from "../../../workload/security-context.js";
import { OUTPUT_VOLUME } from "../../outputs/files.js";

/** The pod template that `spec.script` is short for. Release 1 ran a script with no launcher, and never strictly. */
export function scriptTemplate(
  script: ScriptSpec,
  policy: NamespacePolicy = NO_POLICY,
  mirror?: string,
  { hasLauncher = true, hasCollector = false } = {},
): PodTemplateSpec {
  const { runtime, image, env = [], envFrom, resources, serviceAccountName } = script;
  const { labels, annotations, containerSecurityContext, volumes = [], volumeMounts = [], ...pod } = script.pod ?? {};
  const launcher = hasLauncher ? { strict: script.strict ?? true, hasCollector } : undefined;
  const usual = scriptContainer({ runtime, image, mirror, launcher, source: sourceOf(script) });
  const { env: usualEnv = [], volumeMounts: usualMounts = [] } = usual.container;
  const container = {
    ...usual.container,
    env: [...usualEnv.filter(({ name }) => !env.some((own) => own.name === name)), ...env],
    ...(envFrom && { envFrom }),
    ...(resources && { resources }),
    volumeMounts: [
      ...usualMounts.filter(
        ({ mountPath }) => !volumeMounts.some((own) => [mountPath, `${mountPath}/`].includes(own.mountPath)),
      ),
      ...volumeMounts,
    ],
    securityContext: scriptSecurityContext(policy, pod.securityContext, containerSecurityContext),
  };
  return {
    ...((labels || annotations) && { metadata: { labels, annotations } }),
    spec: {
      ...pod,
      containers: [container],
      volumes: [...usual.volumes, ...volumes],
      ...(serviceAccountName && { serviceAccountName }),
    },
  };
}

/** What is wrong with the volumes of `script.pod`, under the author's own field names. */
export function scriptVolumesProblem(script: ScriptSpec, field: string): FieldError | undefined {
  if (!script.pod) return undefined;
  const { volumes = [], volumeMounts = [] } = script.pod;
  const malformed = volumesProblem({ volumes, volumeMounts }, `${field}.pod`);
  if (malformed) return malformed;
  const { volumes: usual } = scriptContainer({ runtime: script.runtime, source: sourceOf(script) });
  const ours = [...usual, OUTPUT_VOLUME, LAUNCHER_VOLUME, TASK_ENDED_VOLUME];
  const taken = volumes.findIndex(({ name }, i) => [...ours, ...volumes.slice(0, i)].some((it) => it.name === name));
  if (taken >= 0)
    return fieldError(
      `${field}.pod.volumes[${taken}].name`,
      "the pod already has a volume of this name. Choose another",
    );
  const stray = volumeMounts.findIndex(({ name }) => !volumes.some((it) => it.name === name));
  return stray < 0
    ? undefined
    : fieldError(
        `${field}.pod.volumeMounts[${stray}].name`,
        `no volume has this name. Add one to ${field}.pod.volumes`,
      );
}

function sourceOf({ source = "", configMap, url, sha256 }: ScriptSpec): ScriptSource {
  if (configMap) return { kind: "configMap", ...configMap };
  return url === undefined ? { kind: "inline", text: source } : { kind: "url", url, sha256 };
}
