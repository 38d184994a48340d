import { Agent, request } from "node:https";
import { text } from "node:stream/consumers";
import { type Exit, outputOf, type ProcessOptions, startProcess } from "./process.js";
import { kubectlProgram } from "./tools.js";
import { until } from "./until.js";

// biome-ignore lint/suspicious/noExplicitAny: tests read objects of every kind, and `expect` checks their shape
export type Json = any;

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

interface Served {
  readonly apiVersion: string;
  readonly group: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

/** An administrator's plain access to an API server. It shares no code with the client under test. */
export class Cluster {
  private served: Promise<Served[]> | undefined;

  private constructor(
    readonly kubeconfig: string,
    readonly server: string,
    private readonly agent: Agent,
    private readonly credentials: Record<string, string>,
  ) {}

  static async connect(kubeconfig: string): Promise<Cluster> {
    const view = ["config", "view", "--kubeconfig", kubeconfig, "--minify", "--flatten", "-o", "json"];
    const { clusters, users } = JSON.parse(await outputOf(await kubectlProgram(), view));
    const [{ cluster }] = clusters;
    const [{ user }] = users;
    const decode = (data?: string): Buffer | undefined => (data ? Buffer.from(data, "base64") : undefined);
    const agent = new Agent({
      keepAlive: true,
      // Closes an idle connection well before the server does, so that no request meets a closing one.
      timeout: 20_000,
      ca: decode(cluster["certificate-authority-data"]),
      cert: decode(user["client-certificate-data"]),
      key: decode(user["client-key-data"]),
    });
    return new Cluster(kubeconfig, cluster.server, agent, user.token ? { authorization: `Bearer ${user.token}` } : {});
  }

  /** Gives the parsed reply, or its text when it is not JSON. Throws an `ApiError` for a refusal. */
  async request(method: string, path: string, body?: unknown, headers: Record<string, string> = {}): Promise<Json> {
    const payload = body === undefined ? "" : JSON.stringify(body);
    const content = { "content-type": "application/json", "content-length": Buffer.byteLength(payload) };
    const options = { method, agent: this.agent, headers: { ...this.credentials, ...content, ...headers } };
    const reply: Json = await new Promise((resolve, reject) => {
      request(this.server + path, options, resolve)
        .on("error", reject)
        .end(payload);
    });
    const raw = await text(reply);
    const value = reply.headers["content-type"]?.startsWith("application/json") ? JSON.parse(raw) : raw;
    // A kind's storage answers 429 for a moment after its CRD is applied.
    if (reply.statusCode === 429) {
      await new Promise((resolve) => setTimeout(resolve, 200));
      return this.request(method, path, body, headers);
    }
    if (reply.statusCode >= 400) throw new ApiError(reply.statusCode, `${method} ${path}: ${value.message ?? raw}`);
    return value;
  }

  /** Calls `onChange` when the watch has begun, and for whatever it then brings. Gives a function that ends it. */
  watch(path: string, fieldSelector: string, onChange: () => void): () => void {
    const query = new URLSearchParams({ watch: "true", resourceVersion: "0", fieldSelector });
    const accept = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
    const options = { agent: this.agent, headers: { ...this.credentials, accept } };
    const call = request(`${this.server}${path}?${query}`, options, (reply) => {
      onChange();
      reply.on("data", onChange).on("error", () => {});
    });
    call.on("error", () => {}).end();
    return () => void call.destroy();
  }

  /** `kind` is a kind or a plural as kubectl takes it: `Secret`, `errandruns`, `job.execution.furiko.io`. */
  async pathOf(kind: string, namespace?: string): Promise<string> {
    const [name, ...groupParts] = kind.toLowerCase().split(".");
    const matches = (each: Served): boolean =>
      (each.kind.toLowerCase() === name || each.plural === name) &&
      (groupParts.length === 0 || each.group === groupParts.join("."));
    this.served ??= this.discover();
    let found = (await this.served).find(matches);
    if (!found) {
      this.served = this.discover();
      found = (await this.served).find(matches);
    }
    if (!found) throw new Error(`The cluster serves no kind named ${kind}`);
    const scope = found.namespaced && namespace ? `/namespaces/${namespace}` : "";
    return `/${found.group ? "apis" : "api"}/${found.apiVersion}${scope}/${found.plural}`;
  }

  kubectl(args: readonly string[], options?: ProcessOptions): Promise<Exit> {
    const env = { KUBECONFIG: this.kubeconfig, ...options?.env };
    return kubectlProgram().then((program) => startProcess(program, args, { ...options, env }).exited);
  }

  /** Applies CRDs, given as YAML, and waits until their kinds are served. */
  async installCrds(input: string): Promise<void> {
    const apply = ["apply", "--server-side", "--force-conflicts", "-o", "name", "-f", "-"];
    const names = await outputOf(await kubectlProgram(), apply, { input, env: { KUBECONFIG: this.kubeconfig } });
    for (const name of names.trim().split("\n")) {
      await until(async () => this.request("GET", `${await this.pathOf(name.replace(/.*\//, ""))}?limit=1`));
    }
  }

  private async discover(): Promise<Served[]> {
    const accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
    const lists = await Promise.all(["/api", "/apis"].map((path) => this.request("GET", path, undefined, { accept })));
    return lists
      .flatMap((list) => list.items)
      .flatMap(({ metadata: { name: group = "" }, versions: [{ version, resources = [] }] }) =>
        resources.map((resource: Json) => ({
          apiVersion: group ? `${group}/${version}` : version,
          group,
          kind: resource.responseKind.kind,
          plural: resource.resource,
          namespaced: resource.scope === "Namespaced",
        })),
      );
  }
}
