import { isA } from "../../../kube/objects.js";
import type { ManifestKind } from "../../contract/manifest.js";
import { type Errand, type ErrandRun, errandRuns, errands } from "../api.js";
import { calendarOf } from "../definition/calendar.js";
import { parametersWithoutValue } from "../definition/warnings.js";
import { resolveParameters } from "../run/parameters.js";
import { workProblem } from "../run/work.js";
import { errandRunSchema, errandSchema } from "../schema/crds.js";
import { chainWarnings } from "./chains.js";
import { batchKinds } from "./convert.js";
import { ignoresFailures } from "./shell.js";

const NO_ERREXIT =
  "spec.script.source: if a command other than the last one fails, the run still succeeds. Start the script with set -e";

const errand: ManifestKind<Errand> = {
  ...errands,
  schema: errandSchema,
  embedded: {
    "spec.template": "PodTemplateSpec",
    "spec.jobTemplate": "JobTemplateSpec",
    "spec.script.env": "EnvVar[]",
    "spec.script.envFrom": "EnvFromSource[]",
    "spec.script.resources": "ResourceRequirements",
    "spec.script.pod.tolerations": "Toleration[]",
    "spec.script.pod.affinity": "Affinity",
    "spec.script.pod.securityContext": "PodSecurityContext",
    "spec.script.pod.containerSecurityContext": "SecurityContext",
    "spec.script.pod.volumes": "Volume[]",
    "spec.script.pod.volumeMounts": "VolumeMount[]",
  },
  review(object, context) {
    const { metadata, spec } = object;
    const { schedule, after = [] } = spec.triggers;
    const calendar = schedule && calendarOf(schedule, `${metadata.namespace}/${metadata.name}`);
    const itself = after.findIndex(({ errand }) => errand === metadata.name);
    const isOver = calendar?.kind === "ok" && calendar.value.next(context.now) === undefined;
    return {
      problems: [
        calendar?.kind === "invalid" ? calendar.why.message : undefined,
        itself < 0 ? undefined : `spec.triggers.after[${itself}]: an errand cannot run after itself`,
        workProblem(spec)?.message,
      ],
      warnings: [
        ...(isOver ? ["spec.triggers.schedule: it has no slot left. Check notAfter"] : []),
        ...parametersWithoutValue(spec).map(({ message }) => message),
        ...chainWarnings(object, context),
        ...(spec.script?.runtime === "shell" && ignoresFailures(spec.script.source ?? "") ? [NO_ERREXIT] : []),
      ],
    };
  },
};

const run: ManifestKind<ErrandRun> = {
  ...errandRuns,
  schema: errandRunSchema,
  embedded: {},
  review({ metadata, spec }, { objects }) {
    const named = objects
      .filter((object) => isA(errands, object))
      .find((it) => it.metadata.name === spec.errand && it.metadata.namespace === metadata.namespace);
    const resolved = named && resolveParameters(named.spec.parameters ?? [], spec.parameters ?? {});
    return { problems: resolved?.kind === "invalid" ? [`spec.parameters: ${resolved.why.message}`] : [] };
  },
};

export const errandKinds: readonly ManifestKind[] = [errand, run, ...batchKinds];
