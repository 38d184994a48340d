/** The real Argo CD as plain processes, with Redis and a git repository for each application. */
import { randomBytes } from "node:crypto";
import { cp, mkdir, mkdtemp, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll } from "vitest";
import { parse } from "yaml";
import type { Json } from "./cluster.js";
import { debianTool } from "./debian.js";
import { sharedCluster } from "./environment.js";
import { freePort } from "./metrics.js";
import type { Namespace } from "./namespace.js";
import { Objects } from "./objects.js";
import { privateNetwork } from "./private-network.js";
import { outputOf, type Running, repositoryRoot, startProcess } from "./process.js";
import { condaTool } from "./tools.js";
import { brief, until } from "./until.js";

const HOST = "127.0.0.1";
const shipped = async (name: string): Promise<Json> => parse(await readFile(`${repositoryRoot}gitops/${name}`, "utf8"));

/** The package has only the program. These have no schema, which nothing here needs. */
const CRDS = ["Application", "ApplicationSet", "AppProject"].map((kind) => ({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `${kind.toLowerCase()}s.argoproj.io` },
  spec: {
    group: "argoproj.io",
    scope: "Namespaced",
    names: { kind, plural: `${kind.toLowerCase()}s` },
    versions: [
      {
        name: "v1alpha1",
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
      },
    ],
  },
}));

/** Argo CD would otherwise watch every kind of a cluster that other tests keep busy. */
const WATCHED = [
  { apiGroups: ["errand.dev"], kinds: ["*"] },
  { apiGroups: ["", "apps", "batch"], kinds: ["Namespace", "Secret", "Deployment", "CronJob"] },
];

export function useArgoCd(settings: Record<string, string> = {}): ArgoCd {
  const argo = new ArgoCd(settings);
  beforeAll(() => argo.start());
  afterAll(() => argo.stop());
  return argo;
}

export class ArgoCd {
  home: Objects;
  dir: string;
  private url: string;
  private readonly processes: Running[] = [];

  constructor(private readonly settings: Record<string, string>) {}

  async start(): Promise<void> {
    const [cluster, argo, helm, debian] = await Promise.all([
      sharedCluster(),
      condaTool("argocd-cli=3.4"),
      condaTool("kubernetes-helm=3"),
      debianTool("redis-tools", "libatomic1", "libjemalloc2", "liblzf1"),
    ]);
    this.dir = await mkdtemp(join(tmpdir(), "errand-test-"));
    this.home = new Objects(cluster, `argocd-${randomBytes(4).toString("hex")}`);
    await cluster.installCrds(CRDS.map((crd) => JSON.stringify(crd)).join("\n"));
    await Promise.all([this.configure(), mkdir(join(this.dir, "plugins"))]);

    const [redis, repos, api] = [await freePort(), await freePort(), await freePort()];
    // Debian's redis-server is a link to this program, which goes by the name that it is called by.
    await symlink(`${debian}/usr/bin/redis-check-rdb`, join(this.dir, "redis-server"));
    const libraries = ["x86_64", "aarch64"].map((machine) => `${debian}/usr/lib/${machine}-linux-gnu`).join(":");
    const redisFlags = ["--bind", HOST, "--port", `${redis}`, "--save", ""];
    this.processes.push(
      startProcess(join(this.dir, "redis-server"), redisFlags, { env: { LD_LIBRARY_PATH: libraries }, cwd: this.dir }),
    );

    const env = {
      KUBECONFIG: cluster.kubeconfig,
      // "In the cluster" then means the kubeconfig's.
      ARGOCD_FAKE_IN_CLUSTER: "true",
      ARGOCD_GPG_ENABLED: "false",
      ARGOCD_ASK_PASS_SOCK: join(this.dir, "ask-pass.sock"),
      ARGOCD_PLUGINSOCKFILEPATH: join(this.dir, "plugins"),
      HOME: this.dir,
      TMPDIR: this.dir,
      PATH: `${helm}/bin:${process.env.PATH}`,
    };
    const launch = (name: string, flags: string[], prefix: string[] = []): void => {
      const common = [`--redis=${HOST}:${redis}`, "--metrics-port=0", "--loglevel=warn"];
      const [program, ...args] = [...prefix, `${argo}/bin/argocd`, ...flags, ...common];
      this.processes.push(startProcess(program, args, { env: { ...env, ARGOCD_BINARY_NAME: `argocd-${name}` } }));
    };
    const onLoopback = (port: number): string[] => [`--address=${HOST}`, `--metrics-address=${HOST}`, `--port=${port}`];
    const asClient = [`--namespace=${this.home.name}`, `--repo-server=${HOST}:${repos}`, "--repo-server-plaintext"];
    launch("repo-server", [...onLoopback(repos), "--disable-tls"]);
    launch("server", [...onLoopback(api), ...asClient, "--insecure", "--disable-auth"]);
    this.url = `http://${HOST}:${api}/api/v1`;
    await until(() => this.call("/applications").catch(() => false), Boolean, { explain: async () => this.log() });
    // It serves its metrics on every address, and has no flag to change that.
    const confined = await privateNetwork(this.dir, [Number(new URL(cluster.server).port), redis, repos]);
    launch("application-controller", [...asClient, "--persist-resource-health"], confined);
  }

  async stop(): Promise<void> {
    for (const { child } of this.processes) child.kill("SIGKILL");
    await Promise.all(this.processes.map(({ exited }) => exited));
    await rm(this.dir, { recursive: true, force: true });
  }

  log(): string {
    return this.processes.map((each) => each.output().slice(-1500)).join("\n");
  }

  /** The API that its page uses. */
  async call(path: string, body?: unknown): Promise<Json> {
    const post = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
    const reply = await fetch(this.url + path, body === undefined ? {} : post);
    if (!reply.ok) throw new Error(`${path}: ${await reply.text()}`);
    return reply.json();
  }

  /** `gitops/application.yaml`, for a new repository with these files and a copy of a folder of `gitops/`. */
  async deploy(ns: Namespace, files: Files, folder?: string): Promise<Application> {
    const application = new Application(this, ns.name);
    await mkdir(application.repository);
    if (folder) await cp(`${repositoryRoot}gitops/${folder}`, application.repository, { recursive: true });
    await application.git("init", "--quiet");
    await application.commit(files);
    const manifest = await shipped("application.yaml");
    manifest.spec.source.repoURL = `file://${application.repository}`;
    manifest.spec.destination.namespace = ns.name;
    await this.home.apply({ ...manifest, metadata: { name: ns.name } });
    return application;
  }

  private async configure(): Promise<void> {
    const { data } = await shipped("argocd-cm.yaml");
    const labels = { "app.kubernetes.io/part-of": "argocd" };
    const anywhere = {
      destinations: [{ server: "*", namespace: "*" }],
      clusterResourceWhitelist: [{ group: "*", kind: "*" }],
    };
    await this.home.apply(
      { apiVersion: "v1", kind: "Namespace", metadata: { name: this.home.name } },
      { apiVersion: "v1", kind: "Secret", metadata: { name: "argocd-secret", labels } },
      {
        apiVersion: "v1",
        kind: "ConfigMap",
        metadata: { name: "argocd-cm", labels },
        data: { ...data, "resource.inclusions": JSON.stringify(WATCHED), ...this.settings },
      },
      {
        apiVersion: "argoproj.io/v1alpha1",
        kind: "AppProject",
        metadata: { name: "default" },
        spec: { sourceRepos: ["*"], ...anywhere },
      },
    );
  }
}

/** By path. An object is written as JSON, and null removes the file. */
type Files = Record<string, Json>;

export class Application {
  readonly repository: string;
  private revision: string;

  constructor(
    private readonly argo: ArgoCd,
    readonly name: string,
  ) {
    this.repository = join(argo.dir, name);
  }

  git(...args: string[]): Promise<string> {
    return outputOf("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], {
      cwd: this.repository,
    });
  }

  async commit(files: Files): Promise<void> {
    for (const [name, content] of Object.entries(files)) {
      const path = join(this.repository, name);
      await (content === null
        ? rm(path)
        : writeFile(path, typeof content === "string" ? content : JSON.stringify(content)));
    }
    await this.git("add", "--all");
    await this.git("commit", "--quiet", "--message", "Deploy");
    this.revision = (await this.git("rev-parse", "HEAD")).trim();
  }

  /** Commits, and tells Argo CD as a webhook would. */
  async push(files: Files): Promise<void> {
    await this.commit(files);
    await this.argo.home.patch("Application", this.name, {
      metadata: { annotations: { "argocd.argoproj.io/refresh": "normal" } },
    });
  }

  /** Waits for a status of the latest commit. */
  async until(check: (status: Json) => unknown, refresh?: () => Promise<unknown>): Promise<Json> {
    const read = async (): Promise<Json> => (await this.argo.home.get("Application", this.name)).status;
    const explain = async (): Promise<string> => `${brief(await read())}\n${this.argo.log()}`;
    return until(read, (status) => status?.sync?.revision === this.revision && check(status), {
      explain,
      pause:
        refresh &&
        (() =>
          sleep(250)
            .then(refresh)
            .then(() => {})),
    });
  }

  untilHealthy(): Promise<Json> {
    return this.until(
      ({ sync, health, operationState }) =>
        sync.status === "Synced" && health.status === "Healthy" && operationState?.phase === "Succeeded",
    );
  }

  /** Waits until Argo CD shows this for a resource, as `Status: message`. */
  untilShown(name: string, pattern: RegExp): Promise<Json> {
    const isShown = ({ resources = [] }: Json): boolean =>
      resources.some(
        (each: Json) => each.name === name && pattern.test(`${each.health?.status}: ${each.health?.message}`),
      );
    // A new message under the same status shows only at the next refresh, which would take minutes.
    return this.until(isShown, () => this.argo.call(`/applications/${this.name}?refresh=normal`));
  }

  /** Waits until a resource's menu offers the action, and chooses it. */
  async choose(action: string, kind: string, name: string, namespace = ""): Promise<void> {
    const resource = { group: "errand.dev", version: "v1", kind, resourceName: name, namespace };
    const path = `/applications/${this.name}/resource/actions`;
    await until(
      () => this.argo.call(`${path}?${new URLSearchParams(resource)}`).catch((error) => ({ error: error.message })),
      ({ actions = [] }) => actions.some((each: Json) => each.name === action && !each.disabled),
    );
    await this.argo.call(`${path}/v2`, { ...resource, name: this.name, action });
  }
}
