import { buffer } from "node:stream/consumers";
import type { ContainerState, ContainerStateTerminated } from "kubernetes-types/core/v1.js";
import { pause } from "../../kube/backoff.js";
import { messageOf } from "../../kube/errors.js";
import type { Container, ContainerStatus } from "../../kube/objects.js";
import { formatSeconds, type Instant, MINUTE, SECOND } from "../../model/time.js";
import type { LogFile } from "./log-file.js";
import type { Instance } from "./runtime.js";
import { DeadlineTimer, RETRY_MS } from "./timers.js";

/** What a container needs from its pod. */
export interface PodServices {
  readonly uid: string;
  /** Aborted when nothing more of the pod may start. */
  readonly closing: AbortSignal;
  /** Rejects while the container's configuration cannot be had. */
  prepare(container: Container): Promise<(restartCount: number) => Instance>;
  graceMs(): number;
  changed(): void;
  warn(reason: string, message: string): void;
}

export interface Role {
  readonly restart: string;
  /** An init container that is not a sidecar: it counts as ready once it has succeeded. */
  readonly setsUp: boolean;
}

/** As on a kubelet, even a container with no grace period left gets this long after SIGTERM. */
const MIN_GRACE_MS = 2 * SECOND;
const NO_COMMAND =
  "The local node pulls no images, so it cannot know this one's entrypoint. Set the container's `command`.";

/** One container of a pod, through all its restarts. */
export class PodContainer {
  /** The log of the latest run. */
  log: LogFile | undefined;
  #instance: Instance | undefined;
  #finished: Promise<unknown> = Promise.resolve();
  #stopping = false;
  readonly #killer = new DeadlineTimer(() => this.kill());
  #killAt = Number.POSITIVE_INFINITY;
  #signalledAt: Instant | undefined;

  constructor(
    readonly spec: Container,
    public status: ContainerStatus,
    private readonly role: Role,
    private readonly pod: PodServices,
  ) {}

  /**
   * Runs the container until it needs no restart, and tells whether it succeeded. `onTry` hears, after each try to
   * start it, whether it is now running with its postStart hook done.
   */
  run(onTry: (started: boolean) => void = () => {}): Promise<boolean> {
    const finished = this.#supervise(onTry).finally(() => this.#killer.clear());
    this.#finished = finished.catch(() => {});
    return finished;
  }

  /** Runs preStop, sends SIGTERM, and kills at `killAt`. A later call can bring that time forward. */
  async stop(killAt: Instant): Promise<void> {
    if (this.#instance) void this.#terminate(this.#instance, killAt);
    await this.#finished;
  }

  kill(): void {
    this.#instance?.process.signal("KILL");
  }

  async #supervise(onTry: (started: boolean) => void): Promise<boolean> {
    const { closing } = this.pod;
    for (let runs = 0; !closing.aborted; ) {
      const instance = await this.#create(runs);
      if (!instance) {
        onTry(false);
        await pause(RETRY_MS, closing);
        continue;
      }
      const terminated = await this.#observe(instance, runs++, onTry);
      const { restart } = this.role;
      const succeeded = terminated.exitCode === 0;
      if (closing.aborted || restart === "Never" || (restart === "OnFailure" && succeeded)) {
        this.#report({ terminated }, { ready: this.role.setsUp && succeeded });
        return succeeded;
      }
      const delay = Math.min(SECOND * 2 ** (runs - 1), MINUTE);
      const message = `back-off ${delay / SECOND}s restarting failed container ${this.spec.name}`;
      this.#report({ waiting: { reason: "CrashLoopBackOff", message } }, { lastState: { terminated } });
      onTry(false);
      await pause(delay, closing);
    }
    return false;
  }

  async #create(restartCount: number): Promise<Instance | undefined> {
    if (!this.spec.command?.length) return this.#wait("CreateContainerError", NO_COMMAND);
    try {
      const start = await this.pod.prepare(this.spec);
      // Known at once, so that a stop can never fall between this check and the process.
      this.#instance = this.pod.closing.aborted ? undefined : start(restartCount);
      return this.#instance;
    } catch (error) {
      return this.#wait("CreateContainerConfigError", messageOf(error));
    }
  }

  #wait(reason: string, message: string): undefined {
    if (this.status.state?.waiting?.message !== message) this.#report({ waiting: { reason, message } });
  }

  async #observe(
    instance: Instance,
    restartCount: number,
    onTry: (started: boolean) => void,
  ): Promise<ContainerStateTerminated> {
    const startedAt = formatSeconds(Date.now());
    const containerID = `local://${this.pod.uid}-${this.spec.name}-${restartCount}`;
    const launched = await instance.process.started;
    if (launched && (await this.#runHook(instance, "postStart"))) {
      this.log = instance.log;
      this.#report({ running: { startedAt } }, { containerID, restartCount, started: true, ready: !this.role.setsUp });
      onTry(true);
    } else if (launched) {
      void this.#terminate(instance, Date.now() + this.pod.graceMs());
    }

    const exitCode = await instance.process.exited;
    this.#instance = undefined;
    this.#killer.clear();
    [this.#stopping, this.#killAt, this.#signalledAt] = [false, Number.POSITIVE_INFINITY, undefined];
    const times = { containerID, startedAt, finishedAt: formatSeconds(Date.now()) };
    const message = launched
      ? await instance.terminationMessage(exitCode).catch(() => "")
      : (await buffer(instance.log.read({ limitBytes: 1024 }))).toString().trim();
    this.log = instance.log;
    this.status = { ...this.status, containerID, restartCount };
    if (!launched) return { ...times, exitCode: 128, reason: "StartError", message };
    return { ...times, exitCode, reason: exitCode === 0 ? "Completed" : "Error", ...(message && { message }) };
  }

  /** Tells whether the hook, if there is one, succeeded. */
  async #runHook({ hooks, process }: Instance, name: "postStart" | "preStop"): Promise<boolean> {
    const code = hooks[name] ? await process.runHook(name) : 0;
    const reason = name === "postStart" ? "FailedPostStartHook" : "FailedPreStopHook";
    if (code) this.pod.warn(reason, `The ${name} hook of container ${this.spec.name} exited with ${code}`);
    return code === 0;
  }

  async #terminate(instance: Instance, killAt: Instant): Promise<void> {
    this.#killAt = Math.min(this.#killAt, killAt);
    if (this.#signalledAt !== undefined) {
      this.#killer.set(Math.max(this.#killAt, this.#signalledAt + MIN_GRACE_MS));
      return;
    }
    // A hook that takes all of the grace period is cut short, and the container still hears SIGTERM.
    const graceTimer = new DeadlineTimer(() => this.#signal(instance));
    graceTimer.set(this.#killAt);
    void instance.process.exited.then(() => graceTimer.clear());
    if (this.#stopping) return;
    this.#stopping = true;
    await this.#runHook(instance, "preStop");
    this.#signal(instance);
  }

  #signal(instance: Instance): void {
    if (instance !== this.#instance || this.#signalledAt !== undefined) return;
    this.#signalledAt = Date.now();
    instance.process.signal("TERM");
    this.#killer.set(Math.max(this.#killAt, this.#signalledAt + MIN_GRACE_MS));
  }

  #report(state: ContainerState, more: Partial<ContainerStatus> = {}): void {
    this.status = { ...this.status, ready: false, started: false, state, ...more };
    this.pod.changed();
  }
}
