/** All that has happened to some Errands, as the API server and the node saw it. Moments are versions of the store. */
import { outcomeOf, ownerOf, slotOf } from "../../faults/rig/kinds.js";
import type { Json } from "../../support/cluster.js";
import type { Change } from "../cluster/etcd.js";
import type { Execution } from "../cluster/node.js";
import { defaultsOf, type Step, stepsOf, workOf } from "./plan.js";
import type { Bounds } from "./rules.js";

export interface Edition {
  readonly spec: Json;
  readonly generation: number;
  readonly steps: readonly Step[];
  /** Equal for two editions if the edits between them changed no work. */
  readonly work: string;
  readonly made: number;
}

export interface Errand {
  readonly name: string;
  object: Json;
  /** When the operator first wrote its status. */
  seen?: number;
  readonly editions: Edition[];
  readonly runs: Run[];
  /** Each value that its ConfigMap has had. */
  readonly inputs: { readonly value: string; readonly made: number }[];
  /** When the workload of its `afterRollout` got each new pod template. */
  readonly rollouts: number[];
}

export interface Pod {
  object: Json;
  readonly made: number;
  /** It appeared after the operator had given up on its create. */
  readonly isLate: boolean;
  ended?: number;
  isDeleted?: boolean;
  /** The reason for which the cluster set out to stop it, as a run would give that. */
  disruption?: string;
  execution?: Execution;
  /** The results that it wrote, even if it then failed. */
  wrote?: Record<string, string>;
}

/** For each step, by key, what did the work of that index. A restart has nothing. */
export type Work = Map<string, Map<string, Doer | undefined>>;

/** A pod, or a child. */
export type Doer = Pick<Pod, "object" | "wrote" | "isDeleted">;

export interface Run {
  readonly name: string;
  readonly errand: Errand;
  readonly ledger: Ledger;
  /** As last seen. */
  object: Json;
  readonly made: number;
  readonly isLate: boolean;
  /** The generation of its Errand that the operator had read when it was made. */
  readonly readGeneration: number;
  /** The run that it resumes. */
  readonly earlier?: Run;
  /** The slot that it stands for. */
  readonly slot?: number;
  readonly pods: Pod[];
  /** The run whose step made it. */
  readonly parent?: Run;
  readonly children: Run[];
  /** Once it has ended, the child of each `step/key`. */
  readonly calls: Map<string, Run>;
  /** Once it has succeeded, its results. */
  wrote?: Record<string, string>;
  /** For a resume that has started, the steps that run again. */
  redone?: Bounds<string[]>;
  /** Each reason that it has waited for. */
  readonly waits: Set<string>;
  /** When each step got its `startTime`. */
  readonly stepStarts: Map<string, number>;
  /** What approvers were shown of it. */
  readonly approvals: { readonly by: string; readonly shown: Json }[];
  /** When the operator first wrote its status. */
  seen?: number;
  /** `sent` is when the write left, which the operator had decided on by then. */
  start?: { readonly sent: number; readonly stored: number; readonly edition: Edition };
  /** The write that started it, or finished it without a start. */
  leftQueue?: { readonly sent: number; readonly stored: number };
  /** When it finished, or was removed without. */
  ended?: number;
  /** The time of that. */
  endedAt?: number;
  /** Runs that had ended when it was made, but of whose end a fault may have kept the operator from hearing. */
  readonly unheardOf: readonly Run[];
  /** When its deletion began, and who asked for that. */
  deleted?: { readonly stored: number; readonly byOperator: boolean };
  /** What it took over and, once it has ended, what it did. */
  work: Work;
  /** The steps that it took over whole. */
  takenOver: ReadonlySet<string>;
  /** Those of them that must be approved again. */
  readonly askedAgain: Set<string>;
  /** The value of its secret parameter. */
  secret?: string;
  /** It was asked for although its slot had a run. */
  isAgain?: boolean;
}

const LONGEST_STALL_MS = 100_000;
const REPLY_MS = 100;

export class Ledger {
  readonly errands = new Map<string, Errand>();
  /** By name. A name that is used again names the newest. */
  readonly runs = new Map<string, Run>();
  private readonly pods = new Map<string, { pod: Pod; run: Run }>();
  /** By the UID of a run or of its Job. */
  private readonly owners = new Map<string, Run>();
  /** The newest moment. */
  now = 0;
  /** A write of the operator's was carried out after it had given up on it. */
  hasLateWrites = false;

  constructor(
    names: readonly string[],
    private readonly weather: { readonly now: () => number; readonly troubledUntil: () => number },
  ) {
    for (const name of names)
      this.errands.set(name, { name, object: undefined, editions: [], runs: [], inputs: [], rollouts: [] });
  }

  /** Gives the run, if the change is to one. */
  note(change: Change): Run | undefined {
    const { before, object, version, origin } = change;
    const { kind, metadata } = object;
    this.now = version;
    this.hasLateWrites ||= Boolean(origin.late);
    if (kind === "ErrandRun") return this.noteRun(change);
    const owner = this.owners.get(ownerOf(object)?.uid);
    if (kind === "Job" && owner) this.owners.set(metadata.uid, owner);
    if (kind === "Pod" && owner) this.notePod(change, owner);
    const errand = this.errands.get(metadata.name);
    if (!errand) return undefined;
    if (kind === "ConfigMap" && before?.data !== object.data) errand.inputs.push({ ...object.data, made: version });
    if (kind === "Deployment" && before && before.spec !== object.spec) errand.rollouts.push(version);
    if (kind === "Errand") errand.object = object;
    if (kind === "Errand" && object.status?.conditions) errand.seen ??= version;
    if (kind === "Errand" && before?.spec !== object.spec) errand.editions.push(editionOf(object, version));
    return undefined;
  }

  placeOf(pod: Json): { pod: Pod; run: Run } | undefined {
    return this.pods.get(pod.metadata.uid);
  }

  runOf(uid: string): Run | undefined {
    return this.owners.get(uid);
  }

  private noteRun({ before, after, object, version, origin }: Change): Run | undefined {
    const { metadata, spec, status = {} } = object;
    const errand = this.errands.get(spec.errand);
    if (!errand) return undefined;
    if (!before) this.addRun(errand, object, version, Boolean(origin.late));
    const run = this.owners.get(metadata.uid) as Run;
    run.object = object;
    if (status.reason) run.seen ??= version;
    if (status.phase === "Queued") run.waits.add(status.reason);
    if (status.work && !run.start) {
      // Each edit has a `timeouts.pending` of its own.
      const edition = errand.editions.findLast(({ spec }) => spec.timeouts.pending === status.work.timeouts.pending);
      run.start = { sent: Number(origin.sentAt), stored: version, edition: edition as Edition };
    }
    if (status.phase && status.phase !== "Queued") run.leftQueue ??= { sent: Number(origin.sentAt), stored: version };
    for (const { name, startTime, resumed } of status.steps ?? [])
      if (startTime && !resumed && !run.stepStarts.has(name)) run.stepStarts.set(name, version);
    if (!after || metadata.deletionTimestamp) run.deleted ??= { stored: version, byOperator: "sentAt" in origin };
    if (hasSucceeded(run)) run.wrote = status.results;
    if (!after || outcomeOf(object)) {
      run.ended ??= version;
      run.endedAt ??= this.weather.now();
    }
    return run;
  }

  private addRun(errand: Errand, object: Json, made: number, isLate: boolean): void {
    const { metadata, spec } = object;
    const earlier = this.runs.get(spec.resume);
    const parent = this.owners.get(spec.parent?.uid);
    const call = parent?.start?.edition.steps.find(({ name }) => name === spec.parent.step)?.spec.errand;
    const isUnheardOf = ({ endedAt = -Infinity }: Run): boolean =>
      endedAt > this.weather.now() - (endedAt <= this.weather.troubledUntil() ? LONGEST_STALL_MS : REPLY_MS);
    const run: Run = {
      unheardOf: errand.runs.filter(isUnheardOf),
      ...{ name: metadata.name, errand, object, made, isLate, earlier },
      readGeneration: errand.object.status?.observedGeneration ?? 0,
      slot: earlier?.slot ?? slotOf(object) ?? (spec.backfill ? Date.parse(spec.scheduledTime) : undefined),
      ...{ ledger: this, askedAgain: new Set(), parent, children: [], calls: new Map() },
      secret: call?.parameters?.TOKEN && parent?.secret,
      ...{ pods: [], waits: new Set(), stepStarts: new Map(), approvals: [], work: new Map(), takenOver: new Set() },
    };
    errand.runs.push(run);
    parent?.children.push(run);
    this.runs.set(run.name, run);
    this.owners.set(metadata.uid, run);
  }

  private notePod({ before, after, object, version, origin }: Change, run: Run): void {
    const { uid, deletionTimestamp } = object.metadata;
    if (!before) {
      const pod = { object, made: version, isLate: Boolean(origin.late) };
      this.pods.set(uid, { pod, run });
      run.pods.push(pod);
    }
    const { pod } = this.pods.get(uid) as { pod: Pod };
    pod.object = object;
    pod.isDeleted ||= !after || Boolean(deletionTimestamp);
    // No node will ever take a pod that is deleted before it is bound.
    if (!after || outcomeOf(object) || (deletionTimestamp && !object.spec.nodeName)) pod.ended ??= version;
  }
}

function editionOf({ metadata: { generation }, spec }: Json, made: number): Edition {
  const steps = stepsOf(spec);
  return { spec, generation, steps, made, work: JSON.stringify([steps.map(workOf), defaultsOf(spec)]) };
}

/** The one that it started on, or else the newest. */
export function editionFor({ start, errand }: Run): Edition {
  return start?.edition ?? newestOf(errand);
}

export function newestOf({ editions }: Errand): Edition {
  return editions.at(-1) as Edition;
}

/** The run and those that it resumes, newest first. */
export function chainOf(run: Run): Run[] {
  return [run, ...(run.earlier ? chainOf(run.earlier) : [])];
}

/** The runs above a child, nearest first. */
export function ancestorsOf({ parent }: Run): Run[] {
  return parent ? [parent, ...ancestorsOf(parent)] : [];
}

export function parametersOf(run: Run): Record<string, string> {
  if (run.earlier) return parametersOf(run.earlier);
  return { ...defaultsOf(editionFor(run).spec), ...run.object.spec.parameters };
}

export function scheduledTimeOf(run: Run): number | undefined {
  const { scheduledTime } = run.object.spec;
  return run.earlier ? scheduledTimeOf(run.earlier) : (run.slot ?? (scheduledTime && Date.parse(scheduledTime)));
}

/** It neither gives way to another run, nor replaces one. */
export function alwaysQueues({ object, parent }: Run): boolean {
  return Boolean(object.spec.backfill || parent);
}

export function hasSucceeded({ object }: Run): boolean {
  return outcomeOf(object) === "Succeeded";
}

export function endOf({ ended }: { ended?: number }): number {
  return ended ?? Infinity;
}

/** The other runs of its errand that had not ended when it was made, as far as the operator could know. */
export function contemporariesOf(run: Run): Run[] {
  return [...run.unheardOf, ...run.errand.runs.filter((other) => other !== run && endOf(other) > run.made)];
}

/** The status of a step. A run without steps is its own. */
export function statusOf({ object: { status } }: Run, { name }: Step): Json {
  return name ? status.steps.find((step: Json) => step.name === name) : status;
}

/** The step has succeeded, here or in a run that this one resumes, whatever came of asking about it again. */
export function isDone(run: Run, step: Step): boolean {
  return run.takenOver.has(step.name) || statusOf(run, step).phase === "Succeeded";
}

/** As the kubelet does it: `$(NAME)` stands for a variable, and `$$` for `$`. */
export function expanded(text: string, variables: Record<string, string | undefined>): string {
  return text.replace(/\$\$|\$\((\w+)\)/g, (found, name) => (name ? (variables[name] ?? found) : "$"));
}

export function variablesOf({ object }: Pod): Record<string, string | undefined> {
  const variables: Record<string, string | undefined> = {};
  for (const { name, value } of object.spec.containers[0].env) variables[name] = value && expanded(value, variables);
  return variables;
}
