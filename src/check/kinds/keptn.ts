import { definitions, GROUP, type KeptnTask, type KeptnTaskDefinition, tasks } from "../../api/keptn/resources.js";
import { VERSIONS } from "../../api/keptn/spec.js";
import { runtimeOf } from "../../dialects/keptn/definition/lookup.js";
import { timeoutSeconds } from "../../dialects/keptn/run/work.js";
import { errorOf, type FieldError, fieldError } from "../../model/result.js";
import type { ManifestKind } from "../manifest-kind.js";

function timeoutProblem(timeout: string | undefined): FieldError | undefined {
  const seconds = timeoutSeconds(timeout ?? "0");
  return seconds.kind === "invalid" ? errorOf(seconds.why) : undefined;
}

function scriptProblem(definition: KeptnTaskDefinition): FieldError | undefined {
  const runtime = runtimeOf(definition);
  const { inline, configMapRef, httpRef, functionRef } = runtime?.spec ?? {};
  if (!runtime || inline?.code || configMapRef?.name || httpRef?.url || functionRef?.name) return undefined;
  return fieldError("spec", "has no script. Set inline, configMapRef, httpRef or functionRef");
}

export const keptnKinds: readonly ManifestKind[] = VERSIONS.flatMap((version) => {
  const apiVersion = `${GROUP}/${version.name}`;
  const definition: ManifestKind<KeptnTaskDefinition> = {
    apiVersion,
    kind: definitions.kind,
    schema: version.definition,
    embedded: {
      "spec.container": "Container",
      "spec.pod.resources": "ResourceRequirements",
      "spec.pod.containerSecurityContext": "SecurityContext",
      "spec.pod.securityContext": "PodSecurityContext",
      "spec.pod.affinity": "Affinity",
      "spec.pod.tolerations": "Toleration[]",
    },
    lenient: true,
    review: (object) => ({ problems: [timeoutProblem(object.spec?.timeout), scriptProblem(object)] }),
  };
  const task: ManifestKind<KeptnTask> = {
    apiVersion,
    kind: tasks.kind,
    schema: version.task,
    embedded: {},
    review: ({ spec }) => ({ problems: [timeoutProblem(spec?.timeout)] }),
  };
  return [definition, task];
});
