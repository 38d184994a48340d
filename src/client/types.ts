/**
 * What the view answers with. All of it is plain JSON with RFC 3339 times, and it is what `-o json` prints: a field may
 * be added, but none is renamed, removed or given another meaning. Every text in it comes from users.
 */
import type {
  ClientAdapter,
  ConfigName,
  Input,
  Parameter,
  RedoChoice,
  Timetable,
  Values,
} from "../dialects/contract/client-adapter.js";
import type { Cause, Phase } from "../model/run.js";
import type { RunDetail, RunSummary } from "./run-schema.js";

export type { AttemptSummary, StepSummary } from "./run-schema.js";
export type { ConfigName, Input, Parameter, Phase, RedoChoice, RunDetail, RunSummary, Values };

/** Names a definition, or a run. */
export interface Ref {
  readonly dialect: string;
  readonly namespace: string;
  readonly name: string;
}

/** The first of these that applies. `Idle` has no result to show: it never ran, or its last run was canceled. */
export type State = "Stalled" | "Running" | "Waiting" | "Failed" | "Overdue" | "Suspended" | "Succeeded" | "Idle";

export interface Triggers {
  readonly once?: { readonly key: string; readonly done: boolean };
  readonly onChange?: true;
  readonly schedule?: Pick<Timetable, "cron" | "timeZone" | "words" | "except">;
  readonly after?: readonly string[];
  /** Such as `Deployment api`. */
  readonly afterRollout?: readonly string[];
  readonly webhook?: true;
}

/** As much of a run as its definition remembers once it is pruned. */
export type RunBrief = Pick<RunSummary, "name" | "phase" | "reason" | "startTime" | "finishTime"> & {
  readonly cause: Cause["type"];
};

export interface DefinitionSummary extends Ref {
  readonly kind: string;
  readonly createTime: string;
  readonly state: State;
  /** Says more of a state that calls for attention. */
  readonly message?: string;
  /** Mistakes that do not stop it from running, such as an upstream that does not exist. */
  readonly warning?: string;
  readonly labels?: Values;
  readonly suspended: boolean;
  /** Set while it is suspended, if that ends by itself. */
  readonly suspendedUntil?: string;
  readonly overdue: boolean;
  /** Its last result is a failure, even if `state` tells of another run that is under way. */
  readonly failing: boolean;
  readonly triggers: Triggers;
  readonly active: number;
  readonly queued: number;
  readonly missed: number;
  /** The newest run that left the queue and was not skipped. */
  readonly lastRun?: RunBrief;
  readonly lastSuccessTime?: string;
  readonly nextScheduleTime?: string;
  /** Up to 10 runs that still exist, newest first. */
  readonly recent: readonly RunBrief[];
}

export interface DefinitionDetail extends DefinitionSummary {
  /** The actions, and the parts of a request to start, that its API has. Permission is another matter. */
  readonly can: ClientAdapter["can"];
  readonly parameters: readonly Parameter[];
  readonly inputs: readonly Input[];
  readonly outputs: readonly ConfigName[];
  /** The names of the results that it declares. */
  readonly results?: readonly string[];
  /** Newest first. */
  readonly runs: readonly RunSummary[];
}

/** How a definition stands for someone who waits for it. Its upstreams count too. */
export interface WaitProgress extends Pick<DefinitionSummary, "state" | "message"> {
  /** Absent while a run is under way or may still follow. */
  readonly succeeded?: boolean;
  /** The chain stopped short of it, and `message` says where. */
  readonly unreached?: true;
}

/** Whole sentences for people. Their wording may change. */
export interface Explanation extends Ref {
  readonly kind: string;
  readonly last: readonly string[];
  readonly now: readonly string[];
  readonly next: readonly string[];
}

export interface GraphNode {
  readonly id: string;
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  /** Both are absent for a Secret or a ConfigMap. */
  readonly dialect?: string;
  readonly state?: State;
  /** An errand that the reader may not see, so it has no state even if it exists. */
  readonly hidden?: boolean;
}

/** Edges point the way that work flows. `triggers` is a read whose change starts a run. */
export interface GraphEdge {
  readonly from: string;
  readonly to: string;
  readonly type: "writes" | "reads" | "triggers" | "after";
}

export interface Graph {
  readonly nodes: readonly GraphNode[];
  readonly edges: readonly GraphEdge[];
}

export interface LogLine {
  readonly pod: string;
  readonly container: string;
  readonly step?: string;
  readonly index: number;
  readonly attempt: number;
  /** How many times the container had been restarted in its pod. */
  readonly restart: number;
  /** Tells this log from those written at the same time. Empty if there are none. */
  readonly label: string;
  readonly text: string;
  /** By the node's clock, in UTC and with nine decimals, so that it sorts as text. The archive keeps none. */
  readonly time?: string;
}

export interface Coverage {
  /** How many logs there were to read. */
  readonly logs: number;
  /** How many attempts ran, and have left neither a pod nor a tail. */
  readonly gone: number;
  /** Of how many other such attempts only the tail was read. */
  readonly tails: number;
}

/** `coverage` is absent if no logs were asked for, or they could not be looked for. */
export type RunEnd = { readonly type: "end"; readonly deleted: boolean; readonly coverage?: Coverage };

export type RunEvent =
  | { readonly type: "run"; readonly run: RunDetail; readonly archived?: boolean }
  /** It has been asked for, and the operator has yet to make it. */
  | { readonly type: "awaited"; readonly definition: Ref }
  | { readonly type: "line"; readonly line: LogLine }
  /** Something is missing or late, but the rest goes on. A `notice` tells of no fault. */
  | { readonly type: "warning"; readonly message: string; readonly notice?: true }
  | RunEnd;

export type ViewEvent =
  /** Read them again: each was added, changed or removed. */
  | { readonly type: "changed"; readonly definitions: readonly Ref[]; readonly runs: readonly Ref[] }
  /** Without a problem, the connection is back. */
  | { readonly type: "connection"; readonly problem?: string };

export function keyOf({ dialect, namespace, name }: Ref): string {
  return `${dialect}/${namespace}/${name}`;
}

/** By namespace, and then by name. */
export function byName(a: Omit<Ref, "dialect">, b: Omit<Ref, "dialect">): number {
  const compare = (x: string, y: string): number => Number(x > y) - Number(x < y);
  return compare(a.namespace, b.namespace) || compare(a.name, b.name);
}

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T, K>(items: Iterable<T>, keyOfItem: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOfItem(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** Without what else a summary holds. */
export function refOf({ dialect, namespace, name }: Ref): Ref {
  return { dialect, namespace, name };
}
