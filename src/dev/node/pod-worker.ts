import { setMaxListeners } from "node:events";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pause } from "../../kube/backoff.js";
import { messageOf } from "../../kube/errors.js";
import { type Container, hasFinalPhase, type Pod } from "../../kube/objects.js";
import { type Instant, parseTime, SECOND } from "../../model/time.js";
import type { NodeApi } from "./api.js";
import { resolveEnvironment } from "./environment.js";
import { containersOf } from "./fields.js";
import { LogFile } from "./log-file.js";
import { PodContainer, type PodServices } from "./pod-container.js";
import { type Host, logPathOf, startInstance, volumesDirOf } from "./runtime.js";
import { abandoned, isSidecar, type PodProgress, reportedContainers, unstarted } from "./status.js";
import { StatusWriter } from "./status-writer.js";
import { DeadlineTimer, RETRY_MS } from "./timers.js";
import { setUpVolume, updateDownwardApi } from "./volumes.js";

/** Takes one pod from its binding to its end. */
export class PodWorker {
  /** Settles when nothing of the pod runs, or will. */
  readonly ended: Promise<void>;
  readonly #init: PodContainer[];
  readonly #main: PodContainer[];
  readonly #closing = new AbortController();
  readonly #deadline = new DeadlineTimer(() => this.#expire());
  readonly #status: StatusWriter;
  readonly #startedAt: Instant;
  /** On disk before any container starts, so that no later run of the node starts one again. */
  readonly #startMarker: string;
  #facts = { initialized: false, ended: false, deadlineExceeded: false };
  #inherited: PodProgress | undefined;
  #killAt = Number.POSITIVE_INFINITY;

  constructor(
    public pod: Pod,
    readonly dir: string,
    private readonly host: Host,
    private readonly api: NodeApi,
  ) {
    setMaxListeners(0, this.#closing.signal);
    this.#startedAt = parseTime(pod.status?.startTime) ?? Date.now();
    this.#startMarker = join(dir, "started");
    this.#status = new StatusWriter(api, () => ({ pod: this.pod, progress: this.#progress() }));
    const restart = pod.spec.restartPolicy ?? "Always";
    const initRole = { restart: restart === "Never" ? restart : "OnFailure", setsUp: true };
    const services = this.#services();
    this.#init = (pod.spec.initContainers ?? []).map((spec) => {
      const role = isSidecar(spec) ? { restart: "Always", setsUp: false } : initRole;
      return new PodContainer(spec, unstarted(pod, spec), role, services);
    });
    this.#main = pod.spec.containers.map(
      (spec) => new PodContainer(spec, unstarted(pod, spec), { restart, setsUp: false }, services),
    );
    const ranBefore = hasFinalPhase(pod) || existsSync(this.#startMarker) || pod.status?.phase === "Running";
    if (ranBefore) this.#inherited = abandoned(pod, this.#startedAt);
    this.update(pod);
    this.ended = ranBefore ? Promise.resolve() : this.#run();
  }

  update(pod: Pod): void {
    this.pod = pod;
    const { deletionTimestamp, deletionGracePeriodSeconds = 0 } = pod.metadata;
    const { activeDeadlineSeconds } = pod.spec;
    if (this.#progress().ended) {
      this.#status.write();
    } else if (deletionTimestamp || hasFinalPhase(pod)) {
      this.#close(deletionGracePeriodSeconds * SECOND);
    } else if (!this.#closing.signal.aborted) {
      // As on a kubelet, the volumes of a pod that is being stopped stay as they are.
      updateDownwardApi(pod, volumesDirOf(this.dir));
      if (activeDeadlineSeconds) this.#deadline.set(this.#startedAt + activeDeadlineSeconds * SECOND);
    }
  }

  /** The pod is gone from the API: there is nobody left to report to. */
  forget(): Promise<void> {
    this.#status.close();
    this.#close(0);
    return this.ended;
  }

  /** The node is stopping. Its next start reports the pod as ended. */
  kill(): Promise<void> {
    for (const container of [...this.#init, ...this.#main]) container.kill();
    return this.forget();
  }

  /** Gives the log, or a sentence that says why there is none. */
  log(name: string, previous: boolean): LogFile | string {
    const live = [...this.#init, ...this.#main].find(({ spec }) => spec.name === name);
    const status = this.#inherited ? reportedContainers(this.pod).find((each) => each.name === name) : live?.status;
    const subject = `container "${name}" in pod "${this.pod.metadata.name}"`;
    if (previous && !status?.lastState?.terminated) return `previous terminated ${subject} not found`;
    if (!status?.containerID) {
      const reason = status?.state?.waiting?.reason;
      return reason ? `${subject} is waiting to start: ${reason}` : `${subject} is terminated`;
    }
    if (!previous && live?.log) return live.log;
    // While a container waits for its restart, its latest run is also the previous one.
    const run = status.restartCount - Number(previous && !status.state?.waiting);
    return new LogFile(logPathOf(this.dir, name, run), false);
  }

  async #run(): Promise<void> {
    try {
      await this.#setUpVolumes();
      if (await this.#initialize()) await this.#runMain();
    } catch (error) {
      this.api.warn(this.pod, "Failed", messageOf(error));
    }
    this.#close(this.#graceMs());
    await this.#stopAll();
    this.#facts.ended = true;
    this.#status.write();
  }

  async #setUpVolumes(): Promise<void> {
    const { signal } = this.#closing;
    const folders = { volumesDir: volumesDirOf(this.dir), claimsDir: this.host.claimsDir };
    const mounts = containersOf(this.pod).flatMap(({ volumeMounts = [] }) => volumeMounts);
    const mounted = (this.pod.spec.volumes ?? []).filter(({ name }) => mounts.some((mount) => mount.name === name));
    const setUp = mounted.map(async (volume) => {
      for (let told = ""; !signal.aborted; await pause(RETRY_MS, signal)) {
        try {
          return await setUpVolume(this.pod, volume, folders, this.api.sourcesFor(this.pod));
        } catch (error) {
          const message = `MountVolume.SetUp failed for volume "${volume.name}" : ${messageOf(error)}`;
          if (message === told) continue;
          told = message;
          this.api.warn(this.pod, "FailedMount", message);
          this.#status.write();
        }
      }
    });
    await Promise.all(setUp);
    updateDownwardApi(this.pod, folders.volumesDir);
  }

  async #initialize(): Promise<boolean> {
    for (const container of this.#init) {
      const passed = isSidecar(container.spec)
        ? new Promise<boolean>((settle, fail) => container.run((up) => up && settle(true)).then(settle, fail))
        : container.run();
      if (!(await passed)) return false;
    }
    this.#facts.initialized = true;
    return true;
  }

  /** Each container starts when the one before has had its try, postStart hook included. */
  async #runMain(): Promise<void> {
    const runs: Promise<boolean>[] = [];
    for (const container of this.#main) {
      await new Promise((tried, fail) => {
        const run = container.run(tried);
        runs.push(run);
        run.then(tried, fail);
      });
    }
    await Promise.all(runs);
  }

  #expire(): void {
    this.#facts.deadlineExceeded = true;
    this.#close(this.#graceMs());
  }

  /** Starts nothing more, and has everything ended within `graceMs`, or sooner if that was already asked. */
  #close(graceMs: number): void {
    this.#deadline.clear();
    this.#closing.abort();
    if (Date.now() + graceMs >= this.#killAt) return;
    this.#killAt = Date.now() + graceMs;
    void this.#stopAll();
  }

  /** Sidecars go last, in reverse order. All share one grace period. */
  async #stopAll(): Promise<void> {
    const sidecars = this.#init.filter(({ spec }) => isSidecar(spec));
    const others = [...this.#init, ...this.#main].filter((container) => !sidecars.includes(container));
    await Promise.all(others.map((container) => container.stop(this.#killAt)));
    for (const sidecar of sidecars.reverse()) await sidecar.stop(this.#killAt);
  }

  #graceMs(): number {
    return (this.pod.spec.terminationGracePeriodSeconds ?? 30) * SECOND;
  }

  #progress(): PodProgress {
    const containers = [...this.#init, ...this.#main].map(({ status }) => status);
    return this.#inherited ?? { ...this.#facts, startedAt: this.#startedAt, containers };
  }

  #services(): PodServices {
    return {
      uid: this.pod.metadata.uid,
      closing: this.#closing.signal,
      graceMs: () => this.#graceMs(),
      changed: () => this.#status.write(),
      warn: (reason, message) => this.api.warn(this.pod, reason, message),
      prepare: async (container: Container) => {
        const variables = await resolveEnvironment(this.pod, container, this.api.sourcesFor(this.pod).read);
        return (restartCount) => {
          mkdirSync(this.dir, { recursive: true });
          writeFileSync(this.#startMarker, "");
          return startInstance(this.host, this.pod, container, { podDir: this.dir, restartCount, variables });
        };
      },
    };
  }
}
