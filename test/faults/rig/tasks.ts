/** What pods do on the stand-in node. A pod carries its task in a variable, which every dialect passes on. */
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Json } from "../../support/cluster.js";
import type { Objects } from "../../support/objects.js";
import type { TaskResult } from "../../support/stand-in-node.js";

/** Starts every output value. Its length is a multiple of 3, so its base64 starts every encoded value too. */
export const CONFIDENTIAL = "confidential";

export interface Task {
  readonly name: string;
  /** Pods of one namespace that name the same thing here must never be live together. */
  readonly exclusive?: string;
  /** Its first so many executions fail. */
  readonly failures?: number;
  /** In the simulator, the share of its executions that fail. */
  readonly failureRate?: number;
  /** At most this many runs of the task may have live pods. */
  readonly limit?: number;
  readonly takesMs?: number;
  /** The folder, or the JSON file, that gets the keys `value` and `copy`: both `name(input)`. */
  readonly writes?: string;
  /** Also writes the pod's UID, as the key `pod`. */
  readonly signs?: boolean;
  /** Its results, by name. */
  readonly gives?: Readonly<Record<string, string>>;
  /** Only tells one revision of a template from another. */
  readonly edit?: number;
}

export function containerFor(task: Task, inputs: readonly Json[] = []): Json {
  return { name: "task", image: "none", env: [{ name: "TASK", value: JSON.stringify(task) }], envFrom: inputs };
}

export function taskTextOf(podSpec: Json): string | undefined {
  return podSpec?.containers[0].env?.find(({ name }) => name === "TASK")?.value;
}

/** Keeps executions of a task from ending. */
export class Hold {
  /** What each held execution is waiting for, oldest first. */
  readonly waiting: ((result?: Partial<TaskResult>) => void)[] = [];
  isOpen = false;
  /** How many held executions have been told to stop. */
  stopped = 0;

  /** With `false`, a held task goes on after it is told to stop, like one that uses its grace period. */
  constructor(readonly obeysStop: boolean) {}

  /** Lets one execution end: the oldest, or with -1 the newest. */
  release(index = 0, result?: Partial<TaskResult>): void {
    this.waiting.splice(index, 1)[0](result);
  }

  open(): void {
    this.isOpen = true;
    while (this.waiting.length > 0) this.release();
  }
}

/** The tasks of one namespace. Its count of executions depends on no status. */
export class Tasks {
  /** Every execution as `task(input)`, in order. The input is the key `value` of each `envFrom` source at its start. */
  readonly ran: string[] = [];
  private readonly inputs = new Map<string, string[]>();
  private readonly holds = new Map<string, Hold>();

  constructor(private readonly objects: Objects) {}

  hold(task: string, { obeysStop = true } = {}): Hold {
    const hold = new Hold(obeysStop);
    this.holds.set(task, hold);
    return hold;
  }

  count(task: string): number {
    return this.inputs.get(task)?.length ?? 0;
  }

  lastInput(task: string): string | undefined {
    return this.inputs.get(task)?.at(-1);
  }

  async execute(pod: Json, stopped: AbortSignal): Promise<TaskResult> {
    const task: Task = JSON.parse(String(taskTextOf(pod.spec)));
    const input = (await Promise.all((pod.spec.containers[0].envFrom ?? []).map((each) => this.read(each)))).join(",");
    const fails = this.count(task.name) < (task.failures ?? 0);
    this.ran.push(`${task.name}(${input})`);
    this.inputs.set(task.name, [...(this.inputs.get(task.name) ?? []), input]);
    const held = await this.wait(task, stopped);
    const exitCode = stopped.aborted ? 143 : fails ? 1 : 0;
    return { exitCode, files: filesOf(task, input, pod.metadata.uid), ...held };
  }

  private async wait({ name, takesMs }: Task, stopped: AbortSignal): Promise<Partial<TaskResult> | undefined> {
    if (takesMs) await sleep(takesMs);
    const hold = this.holds.get(name);
    if (!hold || hold.isOpen || stopped.aborted) return undefined;
    return new Promise((resolve) => {
      hold.waiting.push(resolve);
      void once(stopped, "abort").then(() => {
        hold.stopped++;
        if (hold.obeysStop && hold.waiting.includes(resolve)) hold.release(hold.waiting.indexOf(resolve));
      });
    });
  }

  private async read(source: Json): Promise<string> {
    const kind = source.secretRef ? "Secret" : "ConfigMap";
    try {
      const data = await this.objects.data(kind, (source.secretRef ?? source.configMapRef).name);
      return data?.value?.replace(CONFIDENTIAL, "") ?? "";
    } catch {
      // The API server is restarting.
      return sleep(200).then(() => this.read(source));
    }
  }
}

export function filesOf({ name, writes, signs, gives = {} }: Task, input: string, pod: string): Record<string, string> {
  const results = Object.entries(gives).map(([result, text]) => [`_results/${result}`, text]);
  if (!writes) return Object.fromEntries(results);
  const value = `${CONFIDENTIAL}${name}(${input})`;
  const keys = { value, copy: value, ...(signs && { pod }) };
  if (writes.endsWith(".json")) return { [writes]: JSON.stringify(keys) };
  return Object.fromEntries([...results, ...Object.entries(keys).map(([key, text]) => [`${writes}/${key}`, text])]);
}
