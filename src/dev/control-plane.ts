import { execFile } from "node:child_process";
import { mkdir, writeFile } from "node:fs/promises";
import { get } from "node:https";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { stringify } from "yaml";
import { type ClusterCredentials, loadCredentials, writeKubeconfig } from "./credentials.js";
import { apiServerFlags, controllerManagerFlags, ETCD_ENV, etcdFlags, type Layout, loopbackUrl } from "./flags.js";
import { HostLocks } from "./host-locks.js";
import { type Daemon, startDaemon } from "./process.js";
import { ensurePrograms } from "./programs.js";

export interface ControlPlaneOptions {
  /** Holds the cluster's state, logs and credentials. A later start in the same folder finds its objects again. */
  readonly dir: string;
  /** Logs the metadata of every request, one JSON object a line. */
  readonly audit?: boolean;
  /** The built-in controllers' rate limit. Kubernetes ships with 20; the default here is 500. */
  readonly controllerQps?: number;
  /** YAML applied before the controllers start. The garbage collector takes up to 30 s to notice a later CRD. */
  readonly crds?: string;
  /** Objects to apply after the CRDs. */
  readonly manifests?: readonly object[];
  /** More administrators, each with a context of that name in the kubeconfig. */
  readonly users?: readonly string[];
  readonly progress?: (line: string) => void;
}

const START_TIMEOUT_MS = 180_000;
const ETCD_GRACE_MS = 5000;
const AUDIT_POLICY = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived"],
  rules: [{ level: "Metadata" }],
};

/** Starts etcd, kube-apiserver and kube-controller-manager. Resolves when pods can be created. */
export async function startControlPlane(options: ControlPlaneOptions): Promise<ControlPlane> {
  if (process.platform !== "linux") {
    throw new Error("The local cluster needs Linux. Elsewhere, install the Helm chart on a kind cluster.");
  }
  const dir = resolve(options.dir);
  const progress = options.progress ?? ((): void => {});
  await mkdir(join(dir, "logs"), { recursive: true, mode: 0o700 });
  const locks = new HostLocks();
  let plane: ControlPlane | undefined;
  try {
    await locks.folder(dir);
    const binDir = await ensurePrograms(progress);
    progress("Starting etcd, kube-apiserver and kube-controller-manager");
    plane = new ControlPlane(binDir, locks, {
      dir,
      credentials: await loadCredentials(join(dir, "credentials")),
      ports: { api: await locks.port(), etcd: await locks.port(), etcdPeer: await locks.port() },
      audit: options.audit ? { policy: join(dir, "audit-policy.json"), log: join(dir, "audit.jsonl") } : undefined,
    });
    await plane.start(options);
    return plane;
  } catch (error) {
    await plane?.stop();
    locks.release();
    throw error;
  }
}

export class ControlPlane {
  readonly dir: string;
  /** Path of an administrator's kubeconfig. */
  readonly kubeconfig: string;
  readonly server: string;
  /** It admits only the certificate in `credentials`. */
  readonly etcd: string;
  readonly auditLog: string | undefined;
  readonly credentials: ClusterCredentials;
  /** Settles if one of the programs ends unasked. */
  readonly crashed: Promise<Error>;
  readonly #daemons = new Map<string, Daemon>();
  #reportCrash: (error: Error) => void = () => {};
  #crash: Error | undefined;

  constructor(
    readonly binDir: string,
    private readonly locks: HostLocks,
    private readonly layout: Layout,
  ) {
    this.dir = layout.dir;
    this.kubeconfig = join(layout.dir, "kubeconfig");
    this.server = loopbackUrl(layout.ports.api);
    this.etcd = loopbackUrl(layout.ports.etcd);
    this.auditLog = layout.audit?.log;
    this.credentials = layout.credentials;
    this.crashed = new Promise((settle) => {
      this.#reportCrash = settle;
    });
  }

  async start({ crds, manifests, users, controllerQps = 500 }: ControlPlaneOptions): Promise<void> {
    const { cert, adminToken, controllerToken } = this.credentials;
    const controllerConfig = join(this.dir, "credentials", "controller-manager.kubeconfig");
    await writeKubeconfig(this.kubeconfig, this.server, cert, adminToken, users);
    await writeKubeconfig(controllerConfig, this.server, cert, controllerToken);
    if (this.layout.audit) await writeFile(this.layout.audit.policy, JSON.stringify(AUDIT_POLICY));
    await this.#startApi();
    if (crds) await this.#apply("crds.yaml", crds, "Established");
    if (manifests) await this.#apply("manifests.yaml", manifests.map((each) => stringify(each)).join("---\n"));
    this.#launch("kube-controller-manager", controllerManagerFlags(this.layout, controllerConfig, controllerQps));
    await this.#awaitOk("/api/v1/namespaces/default/serviceaccounts/default");
  }

  /** Restarts etcd and the API server on the same ports. */
  async restart(): Promise<void> {
    await this.#stopApi();
    await this.#startApi();
  }

  async stop(): Promise<void> {
    await this.#daemons.get("kube-controller-manager")?.stop(0);
    await this.#stopApi();
    this.locks.release();
  }

  async #startApi(): Promise<void> {
    this.#launch("etcd", etcdFlags(this.layout), ETCD_ENV);
    this.#launch("kube-apiserver", apiServerFlags(this.layout));
    await this.#awaitOk("/readyz");
  }

  async #stopApi(): Promise<void> {
    // The API server keeps no state, and would wait a minute for its watches to end.
    await this.#daemons.get("kube-apiserver")?.stop(0);
    await this.#daemons.get("etcd")?.stop(ETCD_GRACE_MS);
  }

  /** The programs get none of our environment: a proxy or an `ETCD_*` variable there is not meant for them. */
  #launch(name: string, flags: string[], env: NodeJS.ProcessEnv = {}): void {
    const daemon = startDaemon(name, [join(this.binDir, name), ...flags], join(this.dir, "logs", `${name}.log`), env);
    this.#daemons.set(name, daemon);
    void daemon.crashed.then((error) => {
      this.#crash ??= error;
      this.#reportCrash(error);
    });
  }

  async #apply(name: string, yaml: string, condition?: string): Promise<void> {
    const file = join(this.dir, name);
    await writeFile(file, yaml);
    const target = [`--kubeconfig=${this.kubeconfig}`, `--cache-dir=${join(this.dir, "kubectl-cache")}`, "-f", file];
    const kubectl = (...args: string[]): Promise<unknown> =>
      promisify(execFile)(join(this.binDir, "kubectl"), [...args, ...target], { env: {} });
    await kubectl("apply", "--server-side", "--force-conflicts", "--validate=false");
    if (condition) await kubectl("wait", `--for=condition=${condition}`, "--timeout=2m");
  }

  async #awaitOk(path: string): Promise<void> {
    const deadline = Date.now() + START_TIMEOUT_MS;
    while (!(await this.#answersOk(path))) {
      if (this.#crash) throw this.#crash;
      if (Date.now() > deadline) throw new Error(`Gave up waiting for ${path}. See ${join(this.dir, "logs")}.`);
      await sleep(50);
    }
  }

  #answersOk(path: string): Promise<boolean> {
    const { cert, adminToken } = this.credentials;
    const options = { ca: cert, headers: { authorization: `Bearer ${adminToken}` }, signal: AbortSignal.timeout(5000) };
    return new Promise((settle) => {
      get(this.server + path, options, (response) => settle(response.resume().statusCode === 200)).on("error", () =>
        settle(false),
      );
    });
  }
}
