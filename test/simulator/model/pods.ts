/** docs/runs.md, docs/parameters.md and docs/steps.md: what the pod of an attempt is made of. */
import { isDeepStrictEqual } from "node:util";
import { ownerOf } from "../../faults/rig/kinds.js";
import type { Json } from "../../support/cluster.js";
import { chainOf, type Doer, editionFor, expanded, type Pod, type Run, variablesOf } from "./ledger.js";
import type { Step } from "./plan.js";
import { type Breaches, differences } from "./rules.js";

const STOCK_IMAGES: Record<string, RegExp> = {
  shell: /^docker\.io\/library\/busybox:/,
  python: /^docker\.io\/library\/python:/,
  deno: /^docker\.io\/denoland\/deno:/,
};

/** Reads an object of the namespace as it is now. */
export type Lookup = (kind: string, name: string) => Json;

function stepOf(run: Run, pod: Pod): Step | undefined {
  return editionFor(run).steps.find(({ name }) => name === (variablesOf(pod).ERRAND_STEP ?? ""));
}

/** For a pod that has just been made. */
export function* templateBreaches(run: Run, pod: Pod, lookUp: Lookup): Breaches {
  const { metadata, spec } = pod.object;
  const step = stepOf(run, pod);
  if (!run.start || !step) return yield ["Pods", `made ${metadata.name}, which is for none of its steps`];
  const { script, parallel, results, outputs, jobTemplate } = step.spec;
  const { workspace } = editionFor(run).spec;
  const [container] = spec.containers;
  const variables = variablesOf(pod);
  const unrelated = editionFor(run).steps.filter((other) => !step.ancestors.includes(other));
  yield* differences("Pods", `made ${metadata.name} with`, {
    owner: [ownerOf(pod.object).kind, jobTemplate ? "Job" : "ErrandRun"],
    restartPolicy: [spec.restartPolicy, "Never"],
    "the label of its errand": [metadata.labels["errand.dev/errand"], run.errand.name],
    "the label of its run": [metadata.labels["errand.dev/run"], run.name],
    "the label of its step": [metadata.labels["errand.dev/step"], step.name || undefined],
    "the author's label": [metadata.labels.author, "drawn"],
    ERRAND_NAME: [variables.ERRAND_NAME, run.errand.name],
    ERRAND_RUN: [variables.ERRAND_RUN, run.name],
    ERRAND_CAUSE: [variables.ERRAND_CAUSE, run.object.status.cause.type],
    "an ERRAND_INDEX": ["ERRAND_INDEX" in variables, Boolean(parallel)],
    "an ERRAND_OUTCOME": ["ERRAND_OUTCOME" in variables, step.isHandler],
    "an ERRAND_RESULT": [isMounted(container, variables.ERRAND_RESULT), Boolean(results)],
    "an ERRAND_OUTPUT": [isMounted(container, variables.ERRAND_OUTPUT), Boolean(results ?? outputs)],
    "an ERRAND_WORKSPACE": [isMounted(container, variables.ERRAND_WORKSPACE), Boolean(workspace)],
    "results of steps that it does not need": [
      unrelated.flatMap(({ spec }) => spec.results ?? []).filter((name) => name in variables),
      [],
    ],
    "variables that are set twice": [container.env.length - new Set(container.env.map(nameOf)).size, 0],
  });
  if (script) yield* scriptBreaches(pod, script, workspace);
  if (workspace) yield* workspaceBreaches(run, pod, workspace, lookUp);
}

function nameOf({ name }: Json): string {
  return name;
}

function isMounted({ volumeMounts = [] }: Json, path: string | undefined): boolean {
  return volumeMounts.some(({ mountPath }: Json) => `${path}/`.startsWith(`${mountPath}/`));
}

function* scriptBreaches(pod: Pod, { runtime, source }: Json, workspace: Json): Breaches {
  const { metadata, spec } = pod.object;
  const [container] = spec.containers;
  const { runAsUser, runAsNonRoot, fsGroup } = { ...spec.securityContext, ...container.securityContext };
  yield* differences("Scripts", `made ${metadata.name} with`, {
    container: [container.name, "script"],
    "a stock image": [STOCK_IMAGES[runtime].test(container.image), true],
    "its source as written": [expanded(container.args.join(""), variablesOf(pod)), source],
    user: [
      [runAsUser, runAsNonRoot],
      [1000, true],
    ],
    fsGroup: [fsGroup, workspace && 1000],
    "a /tmp": [isMounted(container, "/tmp"), true],
  });
}

function* workspaceBreaches(run: Run, pod: Pod, { size, accessMode }: Json, lookUp: Lookup): Breaches {
  const { metadata, spec } = pod.object;
  const name = claimOf(pod);
  const [together] = spec.affinity?.podAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
  const labels = Object.entries(together?.labelSelector.matchLabels ?? {});
  const isKeptTogether = labels.length > 0 && labels.every(([key, value]) => metadata.labels[key] === value);
  if (isKeptTogether !== (accessMode !== "ReadWriteMany"))
    yield ["Workspace", `made ${metadata.name} with the wrong affinity for ${accessMode}`];
  const chain = chainOf(run);
  const users = run.errand.runs.filter(({ pods }) => pods.some((other) => claimOf(other) === name));
  if (users.some((other) => !chain.includes(other) && !chainOf(other).includes(run)))
    yield ["Workspace", `gave ${metadata.name} the claim of another run`];
  const worked = chain.flatMap((each) => [...each.work.values()].flatMap((step) => [...step.values()]));
  if ([run.pods[0], ...worked].some((other) => other?.object.kind === "Pod" && claimOf(other) !== name))
    yield ["Workspace", `gave ${metadata.name} another claim than the pods before it had`];
  if (run.ended || chain.some(({ deleted }) => deleted)) return;
  const claim = lookUp("PersistentVolumeClaim", String(name));
  const due = { accessModes: [accessMode ?? "ReadWriteOnce"], resources: { requests: { storage: size } } };
  if (!isDeepStrictEqual(claim?.spec, due) || ownerOf(claim).uid !== run.object.metadata.uid)
    yield ["Workspace", `gave ${metadata.name} the claim ${JSON.stringify(claim)}`];
}

function claimOf({ object }: Doer): string | undefined {
  return object.spec.volumes?.find((volume: Json) => volume.persistentVolumeClaim)?.persistentVolumeClaim.claimName;
}

/** For a task that starts: it gets the secret parameter that its own run was given. That goes when the run ends. */
export function* secretBreaches(run: Run, { object }: Pod, lookUp: Lookup): Breaches {
  if (run.ended || run.deleted) return;
  for (const { name } of editionFor(run).spec.parameters?.filter(({ type }: Json) => type === "secret") ?? []) {
    const { value, valueFrom } = object.spec.containers[0].env.find((each: Json) => each.name === name) ?? {};
    const source = valueFrom?.secretKeyRef;
    const given = source ? atob(lookUp("Secret", source.name)?.data[source.key] ?? "") : value;
    if (given !== (run.secret ?? "")) yield ["P9", `gave ${object.metadata.name} the wrong value of ${name}`];
  }
}

/** For a run that has ended, at rest. */
export function* leftoverBreaches({ pods }: Run, lookUp: Lookup): Breaches {
  for (const { valueFrom } of pods[0]?.object.spec.containers[0].env ?? []) {
    if (valueFrom?.secretKeyRef && lookUp("Secret", valueFrom.secretKeyRef.name))
      yield ["P5", `has ended, but its secret parameter is still in ${valueFrom.secretKeyRef.name}`];
  }
}
