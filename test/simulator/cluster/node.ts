/** The scheduler and the kubelet. It counts executions apart from any status. */
import { CONFIDENTIAL, filesOf, type Task, taskTextOf } from "../../faults/rig/tasks.js";
import type { Json } from "../../support/cluster.js";
import type { Random } from "../random.js";
import { type Scheduler, SECOND, timestamp } from "../scheduler.js";
import { type ApiServer, hasEnded } from "./api-server.js";
import { CONFIG_MAPS, isA, PODS, SECRETS } from "./resources.js";

export interface Execution {
  /** As it started. */
  readonly pod: Json;
  readonly task: Task;
  /** The key `value` of each `envFrom` source, at its start. */
  readonly input: string;
  /** It did its work: it exited 0, and not because it was told to stop. */
  completed: boolean;
  /** Makes it end by itself, sooner than it would. */
  readonly endNow: () => void;
  /** The kubelet stops it and gives this reason, unless it is being stopped already. */
  readonly evict: (reason: string) => void;
  /** Whoever hears of its start may set these two, which then stand for what its `task` says. */
  takesMs?: number;
  /** Called as it ends by itself. */
  work?: () => { readonly exitCode: number; readonly files: Record<string, string> };
}

const NAME = "node";
const COLLECTOR = "errand-collector";
const LAUNCHER = "errand.dev/launcher";
const TASK_ENDED = "errand.dev/task-ended";
const SEAL = "sealed:";

/** Stands for the collector's encryption, which is slow and takes no seed. Hex hides the values from the leak check. */
function seal(files: Record<string, string>): string {
  return SEAL + Buffer.from(JSON.stringify(files)).toString("hex");
}

export async function unseal(sealed: string): Promise<Json> {
  if (!sealed.startsWith(SEAL)) return { kind: "invalid", why: { reason: "OutputLost", message: "No output" } };
  const texts: Record<string, string> = JSON.parse(Buffer.from(sealed.slice(SEAL.length), "hex").toString());
  const files = new Map(Object.entries(texts).map(([path, text]) => [path, Buffer.from(text)]));
  return { kind: "ok", value: { files, problems: [] } };
}

export function exitReasonOf(exitCode: number): string {
  return { 0: "Completed", 137: "OOMKilled" }[exitCode] ?? "Error";
}

export class Node {
  /** By the pod's UID. */
  private readonly running = new Map<string, { execution: Execution; stopping: boolean; evicted?: string }>();
  /** What the collector will send, by the UID of a pod whose task has ended. */
  private readonly uncollected = new Map<string, string>();

  constructor(
    private readonly server: ApiServer,
    private readonly scheduler: Scheduler,
    private readonly random: Random,
    private readonly onExecution: (execution: Execution) => void,
  ) {
    server.etcd.subscribe(({ before, after }) => isA(PODS, after) && this.changed(after, !before));
  }

  /** After a restore, the pods that have not ended run again. */
  restart(): void {
    this.running.clear();
    for (const pod of this.server.list(PODS)) this.changed(pod, true);
  }

  private later(ms: number, { apiVersion, kind, metadata }: Json, act: (pod: Json) => void): void {
    this.scheduler.after(ms, () => {
      const pod = this.server.current({ apiVersion, kind, metadata });
      if (pod) act(pod);
      else this.running.delete(metadata.uid);
    });
  }

  private changed(pod: Json, isNew: boolean): void {
    const { deletionTimestamp, deletionGracePeriodSeconds } = pod.metadata;
    if (hasEnded(pod)) {
      if (deletionGracePeriodSeconds) this.later(this.random.spread(2, 500), pod, (ended) => this.remove(ended));
    } else if (isNew) {
      this.later(this.random.spread(2, 800), pod, (pending) => this.start(pending));
    } else if (pod.status?.containerStatuses?.[0].state.terminated) {
      if (pod.metadata.annotations?.[TASK_ENDED] || deletionTimestamp || pod.spec.activeDeadlineSeconds === 1)
        this.later(this.random.spread(10, 900), pod, (told) => this.endCollector(told));
    } else if (deletionTimestamp || pod.spec.activeDeadlineSeconds === 1) {
      this.stop(pod);
    }
  }

  private stop(pod: Json, evicted?: string): void {
    const run = this.running.get(pod.metadata.uid);
    if (!run || run.stopping) return;
    Object.assign(run, { stopping: true, evicted });
    this.later(this.random.spread(10, 5 * SECOND), pod, (stopped) => this.end(stopped));
  }

  private remove(pod: Json): void {
    if (hasEnded(pod)) this.server.delete(PODS, pod.metadata, { gracePeriodSeconds: 0 });
  }

  private start(pod: Json): void {
    if (hasEnded(pod) || this.running.has(pod.metadata.uid)) return;
    if (pod.metadata.deletionTimestamp && !pod.spec.nodeName) {
      this.server.overwrite(pod, { status: { phase: "Failed" } });
      return;
    }
    if (pod.spec.schedulingGates || (pod.spec.nodeName ?? NAME) !== NAME) return;
    const task: Task = JSON.parse(String(taskTextOf(pod.spec)));
    const input = (pod.spec.containers[0].envFrom ?? []).map((source: Json) => this.read(pod, source)).join(",");
    const endNow = (): void => this.later(0, pod, (done) => this.end(done));
    const evict = (reason: string): void => this.stop(pod, reason);
    const execution: Execution = { pod, task, input, completed: false, endNow, evict };
    this.running.set(pod.metadata.uid, { execution, stopping: false });
    this.onExecution(execution);
    const state = { running: { startedAt: timestamp(this.scheduler.now) } };
    const status = statusOf(pod, "Running", state, state);
    this.server.overwrite(pod, { spec: { ...pod.spec, nodeName: NAME }, status });
    this.later(execution.takesMs ?? this.random.spread(5, task.takesMs ?? 500), pod, (done) => this.end(done));
  }

  private end(pod: Json): void {
    const { uid, deletionTimestamp } = pod.metadata;
    const run = this.running.get(uid);
    if (!run || !pod.spec.nodeName) return;
    this.running.delete(uid);
    const { execution, stopping, evicted } = run;
    const done = stopping ? undefined : execution.work?.();
    execution.completed =
      !stopping && (done ? done.exitCode === 0 : !this.random.chance(execution.task.failureRate ?? 0));
    const hasLauncher = pod.metadata.annotations?.[LAUNCHER] !== undefined;
    // A task that is told to stop may well exit 0, but a launcher never does.
    const exitCode = stopping
      ? this.random.pick([hasLauncher ? 143 : 0, 143])
      : (done?.exitCode ?? +!execution.completed);
    const times = { ...pod.status.containerStatuses[0].state.running, finishedAt: timestamp(this.scheduler.now) };
    const files = execution.work ? (done?.files ?? {}) : filesOf(execution.task, execution.input, uid);
    const message = seal(files);
    const task = { terminated: { ...times, exitCode, reason: exitReasonOf(exitCode) } };
    const collector = pod.status.containerStatuses.find(({ name }: Json) => name === COLLECTOR);
    if (collector && !stopping && !hasLauncher) {
      this.uncollected.set(uid, message);
      this.server.overwrite(pod, { status: statusOf(pod, "Running", task, collector.state) });
      return;
    }
    const reason = evicted ?? (stopping && !deletionTimestamp ? "DeadlineExceeded" : undefined);
    const status = statusOf(pod, exitCode === 0 && !reason ? "Succeeded" : "Failed", task, {
      terminated: { ...times, exitCode: 0, reason: "Completed", message },
    });
    this.server.overwrite(pod, { status: { ...status, reason } });
  }

  /** A collector beside a template's task ends when the operator tells it to, or with its pod. */
  private endCollector(pod: Json): void {
    if (hasEnded(pod)) return;
    const { uid } = pod.metadata;
    const task = pod.status.containerStatuses[0].state;
    const exit = { exitCode: 0, reason: "Completed", message: this.uncollected.get(uid) };
    const collector = { terminated: { ...task.terminated, ...exit, finishedAt: timestamp(this.scheduler.now) } };
    this.uncollected.delete(uid);
    this.server.overwrite(pod, {
      status: statusOf(pod, task.terminated.exitCode ? "Failed" : "Succeeded", task, collector),
    });
  }

  private read({ metadata: { namespace } }: Json, { secretRef, configMapRef }: Json): string {
    const source = this.server.get(secretRef ? SECRETS : CONFIG_MAPS, { namespace, ...(secretRef ?? configMapRef) });
    const value = source?.data?.value ?? "";
    return secretRef ? atob(value).replace(CONFIDENTIAL, "") : value;
  }
}

function statusOf({ metadata, spec, status }: Json, phase: string, task: Json, collector: Json): Json {
  const prepared = { terminated: { exitCode: 0, reason: "Completed" } };
  const report =
    (state: Json) =>
    ({ name }: Json) => ({ name, restartCount: 0, state: name === COLLECTOR ? collector : state });
  return {
    phase,
    conditions: status.conditions,
    observedGeneration: metadata.generation,
    initContainerStatuses: spec.initContainers?.map(report(prepared)),
    containerStatuses: spec.containers.map(report(task)),
  };
}
