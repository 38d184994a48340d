/** Draws the work of an Errand: one task, or a graph of steps. */
import { fromConfigMap, fromSecret } from "../../faults/rig/manifests.js";
import { containerFor } from "../../faults/rig/tasks.js";
import type { Json } from "../../support/cluster.js";
import { MEMORY } from "../model/choices.js";
import type { ToyTask } from "../model/plan.js";
import type { Random } from "../random.js";

/** A step before it is written as a manifest. Edits replace its `task` and `declares`, and keep the rest. */
export interface Draft {
  readonly name: string;
  readonly form: "pod" | "job" | "restart" | "pause" | "call";
  /** The step's own fields: `when`, `needs`, `if`, `parallel` and `approval`. */
  readonly fields: Json;
  /** All that it needs, directly or not. */
  readonly ancestors: readonly Draft[];
  /** Its pod is written as a `script` of this runtime. */
  readonly runtime?: string;
  /** The variable that chooses the tag of its template's image. */
  readonly tag?: string;
  /** The Secret that it reads. */
  readonly reads?: string;
  /** Its `errand`, and the results that it takes from there. */
  readonly call?: { readonly name: string; readonly parameters?: Json; readonly results?: string[] };
  task: ToyTask;
  /** A handler says in `undoes` what it takes back. */
  declares?: boolean;
  /** Its Job waits for an admission that never comes. */
  isHeld?: boolean;
}

/** What the rest of the Errand allows. */
export interface Frame {
  readonly name: string;
  readonly hasParameters: boolean;
  /** Its runs never overlap, so steps may pass a Secret. */
  readonly isSerial: boolean;
  readonly timeouts: Json;
  /** It has the secret parameter TOKEN. */
  readonly hasSecret: boolean;
  /** The Errands that it may call. */
  readonly callees: readonly Callee[];
}

export interface Callee extends Pick<Frame, "name" | "hasParameters" | "hasSecret"> {
  /** It, one of its steps, or an Errand that it calls. */
  readonly needsApproval: boolean;
  /** One that each of its successes has. */
  readonly result?: string;
}

const INDEXES = [{ keys: ["a", "b"] }, { count: 2 }, { matrix: { size: [1, "2"], db: ["x", "y"] } }];

export const isHandler = ({ fields }: Pick<Draft, "fields">): boolean => ["Failure", "Always"].includes(fields.when);

export function someWork(random: Random, frame: Frame): Draft[] {
  if (random.chance(0.2)) return [someStep(random, frame, [], undefined, "")];
  const drafts: Draft[] = [];
  const add = (when?: string): number => drafts.push(someStep(random, frame, drafts, when, `s${drafts.length}`));
  add();
  for (let left = random.between(0, 2); left > 0; left--) add(random.pick([undefined, undefined, "NoFailure"]));
  for (let left = random.pick([0, 1, 1, 2]); left > 0; left--) add(random.pick(["Failure", "Failure", "Always"]));
  const last = drafts.at(-1) as Draft;
  if (random.chance(0.3) && ![last, ...last.ancestors].some(({ fields }) => fields.when === "Failure")) add();
  return drafts;
}

function someStep(
  random: Random,
  frame: Frame,
  before: readonly Draft[],
  when: string | undefined,
  name: string,
): Draft {
  const handles = isHandler({ fields: { when } });
  const eligible = before.filter((draft) => handles || !isHandler(draft));
  const chosen = eligible.filter(
    (_, place) => random.chance(0.5) || (when === "Failure" && place === eligible.length - 1),
  );
  const needs = random.chance(0.5) ? chosen : undefined;
  const direct = needs ?? (handles ? before : before.slice(-1));
  const ancestors = before.filter((draft) => direct.some((need) => need === draft || need.ancestors.includes(draft)));

  // The first step always runs a pod, and gives the results that decide about the others.
  const isFirst = name === "s0";
  const forms = ["pod", "pod", "pod", "job", handles ? "job" : "restart", name && !handles ? "pause" : "pod"] as const;
  const callees = name ? frame.callees.filter(({ needsApproval }) => !(handles && needsApproval)) : [];
  // Only the last can make calls of its own.
  const callee = random.pick(random.chance(0.7) ? callees.slice(-1) : callees);
  const form = isFirst ? "pod" : callee && random.chance(0.3) ? "call" : random.pick(forms);
  const waits = form === "pause" || (name && !handles && random.chance(0.12));
  const hasResults = !handles && ancestors.some((draft) => draft.name === "s0");
  const sources = (result: string, parameter: string): (string | undefined)[] =>
    name && !isFirst ? [hasResults ? result : undefined, frame.hasParameters ? parameter : undefined] : [undefined];
  const isParallel = (form === "pod" || form === "call") && !isFirst && random.chance(0.4);
  const keysFrom = random.pick(sources("KEYS", "LIST"));
  const parallel = isParallel && {
    ...(keysFrom ? { keysFrom } : random.pick(INDEXES)),
    ...random.pick([{}, { failFast: false }, { failFast: false, limit: 1 }, { until: "AnySucceeds" }]),
  };
  const fields = {
    when,
    needs: needs?.map((draft) => draft.name),
    if: random.chance(0.4) ? random.pick(sources("FLAG", "WANTED")) : undefined,
    parallel: parallel || undefined,
    allowFailure: (name && !waits && random.chance(0.15)) || undefined,
    approval: waits ? { count: random.pick([1, 1, 2]), expiresAfter: random.pick(["10s", "30s"]) } : undefined,
  };

  const canWrite = form === "pod" && !isParallel && !handles;
  const effects = ["migrate", "charge", ...(canWrite ? ["publish", frame.isSerial ? "mint" : "publish"] : [])];
  const hasPods = form === "pod" || form === "job";
  const does = handles || form === "pause" || form === "call" ? undefined : random.pick(effects);
  const minter = hasPods ? ancestors.find(({ task }) => task.does === "mint" && random.chance(0.7)) : undefined;
  const isUndone = (draft: Draft): boolean =>
    draft === minter ||
    ((draft.call !== undefined || ["migrate", "charge"].includes(String(draft.task.does))) && random.chance(0.5));
  const task = {
    name: frame.name,
    does,
    writes: does === "mint" ? `${frame.name}-${name}-token` : undefined,
    takesBack: when === "Failure" ? ancestors.filter(isUndone).map((draft) => draft.name) : undefined,
    asksWhatFailed: (handles && random.chance(0.5)) || undefined,
  } as ToyTask;
  const runtime = form === "pod" && random.chance(0.25) ? random.pick(["shell", "python", "deno"]) : undefined;
  const tags = [...sources("FLAG", "TARGET"), keysFrom && parallel ? "ERRAND_KEY" : undefined];
  const tag = !runtime && random.chance(0.3) ? random.pick(tags) : undefined;
  const targets = [...sources("OF_s0", "TARGET"), keysFrom && parallel ? "ERRAND_KEY" : undefined];
  const call =
    callee && form === "call" ? someCall(random, frame, callee, targets, handles ? undefined : before) : undefined;
  const draft: Draft = {
    name,
    form,
    runtime,
    tag: hasPods ? tag : undefined,
    call,
    fields,
    ancestors,
    reads: minter?.task.writes,
    task,
  };
  rewrite(draft, random, frame, 0, random.pick([0, 0, 0.3, 0.6]));
  return draft;
}

/** `targets` are the variables that it may pass on. A step that can take results is given those `before` it. */
function someCall(
  random: Random,
  frame: Frame,
  callee: Callee,
  targets: readonly (string | undefined)[],
  before?: readonly Draft[],
): Draft["call"] {
  const { name, hasParameters, hasSecret, result } = callee;
  const target = random.pick(targets);
  const TOKEN = hasSecret && frame.hasSecret && random.chance(0.4) ? "$(TOKEN)" : undefined;
  const takes = result && before?.every(({ call }) => !call?.results?.includes(result));
  return {
    name,
    parameters: hasParameters ? { TARGET: target && `$(${target})`, TOKEN } : undefined,
    results: takes ? [result] : undefined,
  };
}

/** Gives the step a new revision of its task. */
export function rewrite(draft: Draft, random: Random, { timeouts }: Frame, edit: number, failureRate: number): void {
  const { name, form, task } = draft;
  const decisions = name === "s0" && {
    KEYS: random.chance(0.04) ? "a\na" : random.pick(["", "a", "a\nb", " c\n\nb\na", '["a",2]']),
    FLAG: random.chance(0.04) ? "maybe" : random.pick(["true", "true", "false", "True "]),
  };
  const offered = (name === "s0" || !name) && { [`BY_${task.name}`]: "*" };
  // Only what a timeout ends may go on for ever. A handler is not stopped by `timeouts.run`.
  const mayHang = timeouts.attempt || (timeouts.run && !isHandler(draft));
  draft.task = {
    ...task,
    edit,
    failureRate,
    exitCode: random.pick([undefined, undefined, 3, 137]),
    takesMs: random.pick([50, 50, 1000, 3000]),
    hangs: (mayHang && random.chance(0.12)) || undefined,
    gives: form === "pod" && !isHandler(draft) ? { [`OF_${name}`]: "*", ...decisions, ...offered } : undefined,
  };
  draft.isHeld = form === "job" && timeouts.run && mayHang && random.chance(0.6);
  draft.declares = isHandler(draft) && random.chance(0.6);
}

export function manifestOf({ name, form, runtime, tag, fields, reads, call, task, declares, isHeld }: Draft): Json {
  const inputs = [fromConfigMap(task.name), ...(reads ? [fromSecret(reads)] : [])];
  const { env, envFrom, ...container } = containerFor(task, inputs);
  const metadata = { labels: { author: "drawn" } };
  const resources = { limits: { memory: `${MEMORY}Mi` } };
  const image = tag ? `none:$(${tag})` : container.image;
  const template = { metadata, spec: { containers: [{ ...container, image, env, envFrom, resources }] } };
  const script = { runtime, source: "echo $(ERRAND_RUN) $$", env, envFrom, resources, pod: metadata };
  const published = task.does === "publish" ? [{ configMap: `${task.name}-${name}-page` }] : undefined;
  const parameters = call?.parameters && { ...call.parameters, TARGET: call.parameters.TARGET ?? `edit-${task.edit}` };
  const work = {
    pod: {
      ...(runtime ? { script } : { template }),
      results: task.gives && Object.keys(task.gives),
      outputs: task.writes ? [{ secret: task.writes }] : published,
    },
    job: { jobTemplate: { spec: { template, backoffLimit: 0, suspend: isHeld || undefined } } },
    restart: { restart: [{ kind: "Deployment", name: `${task.name}-app` }] },
    pause: {},
    call: { errand: { name: call?.name, parameters }, results: call?.results },
  }[form];
  if (!name) return { ...work, parallel: fields.parallel };
  return { name, ...fields, ...work, undoes: declares ? (task.takesBack ?? []) : undefined };
}
