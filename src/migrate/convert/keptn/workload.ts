/** What Keptn reads from the labels and annotations of a workload. */
import { z } from "zod";
import type { KubeObject } from "../../../kube/objects.js";
import { shortHash } from "../../../model/names.js";
import { fieldError, invalid, ok, type Result } from "../../../model/result.js";
import { ROLLOUT_KINDS } from "../../../model/rollout.js";

export type DeploymentPhase = "pre" | "post";

export interface KeptnWorkload {
  readonly name: string;
  readonly app: string;
  readonly version: string;
  readonly metadata: Readonly<Record<string, string>>;
  /** The names of task definitions. */
  readonly tasks: Readonly<Record<DeploymentPhase, readonly string[]>>;
  readonly evaluations: readonly string[];
  /** The workload itself lists tasks too, which Keptn passes over for those of its pods. */
  readonly hasIgnoredTasks: boolean;
}

const strings = z.record(z.string(), z.string().nullable()).nullish();
const marked = z.object({ labels: strings, annotations: strings }).nullish();
const container = z.object({ name: z.string(), image: z.string().default(""), env: z.unknown().optional() });
const workloadSchema = z.object({
  metadata: marked,
  spec: z.object({ template: z.object({ metadata: marked, spec: z.object({ containers: z.array(container) }) }) }),
});

type LabelsAndAnnotations = z.output<typeof marked>;

const TASK_KEYS = { pre: "keptn.sh/pre-deployment-tasks", post: "keptn.sh/post-deployment-tasks" };
const NAME_KEYS = ["keptn.sh/workload", "app.kubernetes.io/name"];

/** Undefined unless it is a workload that lists tasks. */
export function readWorkload(object: KubeObject): Result<KeptnWorkload> | undefined {
  if (object.apiVersion !== "apps/v1" || !ROLLOUT_KINDS.some((kind) => kind === object.kind)) return undefined;
  const text = JSON.stringify(object);
  if (!Object.values(TASK_KEYS).some((key) => text.includes(`"${key}":`))) return undefined;
  const { data, error } = workloadSchema.safeParse(object);
  if (!data) {
    const [{ path = [], message = "" } = {}] = error.issues;
    return invalid("CannotConvert", fieldError(path.join("."), message));
  }

  const { template } = data.spec;
  const lists = (place: LabelsAndAnnotations): boolean => markOf(place, ...Object.values(TASK_KEYS)) !== undefined;
  if (!lists(template.metadata) && !lists(data.metadata)) return undefined;
  const place = markOf(template.metadata, ...NAME_KEYS) ? template.metadata : data.metadata;
  const name = markOf(place, ...NAME_KEYS);
  if (!name || !lists(place))
    return invalid(
      "CannotConvert",
      fieldError(
        "metadata",
        `Keptn runs none of its tasks. It reads them beside ${NAME_KEYS.join(" or ")}, on the pods first. Put them there`,
      ),
    );
  const listed = (key: string): string[] => [...new Set(markOf(place, key)?.split(",").filter(Boolean))];
  const pairs = listed("keptn.sh/metadata").map((pair) => pair.split("="));
  return ok({
    name,
    app: markOf(place, "keptn.sh/app", "app.kubernetes.io/part-of") ?? name,
    version:
      markOf(place, "keptn.sh/version", "app.kubernetes.io/version") ??
      versionOf(template.spec.containers, markOf(place, "keptn.sh/container")),
    metadata: Object.fromEntries(pairs.flatMap(([key, value]) => (key && value ? [[key, value]] : []))),
    tasks: { pre: listed(TASK_KEYS.pre), post: listed(TASK_KEYS.post) },
    evaluations: ["pre", "post"].flatMap((phase) => listed(`keptn.sh/${phase}-deployment-evaluations`)),
    hasIgnoredTasks:
      place !== data.metadata &&
      Object.values(TASK_KEYS).some((key) => (markOf(data.metadata, key) ?? markOf(place, key)) !== markOf(place, key)),
  });
}

/** Of the first key that is set. An annotation wins over a label. */
function markOf(place: LabelsAndAnnotations, ...keys: readonly string[]): string | undefined {
  return keys.map((key) => place?.annotations?.[key] || place?.labels?.[key] || undefined).find(Boolean);
}

function versionOf(containers: readonly z.output<typeof container>[], named: string | undefined): string {
  const main = containers.length === 1 ? containers[0] : containers.find(({ name }) => name === named);
  const [, tag = "latest"] = /:([^:/]+)$/.exec(main?.image ?? "") ?? [];
  return tag === "latest" ? shortHash(JSON.stringify(containers)) : tag;
}
