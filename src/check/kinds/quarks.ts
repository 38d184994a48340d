import { schema } from "../../api/quarks/crds.js";
import { type QuarksJob, quarksJobs } from "../../api/quarks/resources.js";
import { workOf } from "../../dialects/quarks/spec.js";
import { errorOf, fieldError } from "../../model/result.js";
import type { ManifestKind } from "../manifest-kind.js";

const quarksJob: ManifestKind<QuarksJob> = {
  ...quarksJobs,
  schema,
  embedded: { "spec.template": "JobTemplateSpec" },
  lenient: true,
  review({ spec }) {
    const work = workOf(spec);
    if (work.kind === "invalid") return { problems: [errorOf(work.why)] };
    const containers = work.value.job.template.spec.containers.map(({ name }) => name);
    const unmatched = Object.keys(spec?.output?.outputMap ?? {}).filter((name) => !containers.includes(name));
    const warnings = unmatched.map((name) =>
      fieldError(`spec.output.outputMap.${name}`, "no container has this name, so it is ignored"),
    );
    return { problems: [], warnings };
  },
};

export const quarksKinds: readonly ManifestKind[] = [quarksJob];
