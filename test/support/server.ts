import type { Json } from "./cluster.js";
import type { Objects } from "./objects.js";
import { type Running, startErrand } from "./process.js";
import { until } from "./until.js";

export interface Answer {
  readonly status: number;
  readonly headers: Headers;
  readonly text: string;
  /** Undefined unless it is JSON. */
  readonly body: Json;
}

export interface Server extends Running {
  readonly url: string;
  /** `call` is such as `GET /api/v1/errands`. */
  ask(token: string | undefined, call: string, body?: unknown, headers?: Record<string, string>): Promise<Answer>;
}

/** Starts `errand server`. Its cache is short, so that tests need not wait for a right to end. */
export async function startServer(kubeconfig: string, args: readonly string[] = [], env = {}): Promise<Server> {
  const flags = ["--listen", "127.0.0.1:0", "--access-cache", "200ms", "--rate-limit", "10000", ...args];
  const running = startErrand(["server", ...flags], { env: { KUBECONFIG: kubeconfig, ...env } });
  const port = await until(() => /"port":(\d+)/.exec(running.output())?.[1], Boolean, { explain: running.output });
  const url = `http://127.0.0.1:${port}`;
  return { ...running, url, ask: (...request) => ask(url, ...request) };
}

export async function ask(url: string, ...[token, call, body, more]: Parameters<Server["ask"]>): Promise<Answer> {
  const [method, path] = call.split(" ");
  const headers = { ...(token && { authorization: `Bearer ${token}` }), ...more };
  const response = await fetch(url + path, { method, headers, body: JSON.stringify(body), redirect: "manual" });
  const text = await response.text();
  const isJson = response.headers.get("content-type")?.includes("json");
  return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : undefined };
}

/** Gives a subject these verbs on some errands of a namespace, or on all. It replaces the role of that name. */
export async function grant(
  ns: Objects,
  role: string,
  subject: Json,
  verbs: string[],
  ...errands: string[]
): Promise<void> {
  const common = { apiVersion: "rbac.authorization.k8s.io/v1", metadata: { name: role } };
  const rule = { apiGroups: ["errand.dev"], resources: ["errands"], verbs, resourceNames: errands };
  await ns.apply(
    { ...common, kind: "Role", rules: verbs.length > 0 ? [rule] : [] },
    { ...common, kind: "RoleBinding", roleRef: { kind: "Role", name: role }, subjects: [subject] },
  );
  const who = subject.kind === "Group" ? { groups: [subject.name] } : { user: userOf(ns, subject) };
  for (const verb of ["get", "start", "cancel", "approve", "logs"]) {
    const resourceAttributes = { verb, group: "errand.dev", resource: "errands", namespace: ns.name, name: errands[0] };
    const review = { apiVersion: "authorization.k8s.io/v1", kind: "SubjectAccessReview", metadata: {} };
    await until(
      () => ns.create({ ...review, spec: { ...who, resourceAttributes } }),
      ({ status }) => status.allowed === verbs.includes(verb),
    );
  }
}

/** Makes a service account with these verbs, and gives a token of it for the server. */
export async function tokenWith(ns: Objects, name: string, verbs: string[], ...errands: string[]): Promise<string> {
  await ns.apply({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name } });
  await grant(ns, name, { kind: "ServiceAccount", name }, verbs, ...errands);
  return tokenOf(ns, name);
}

export async function tokenOf(ns: Objects, name: string, audiences = ["errand"]): Promise<string> {
  const path = `/api/v1/namespaces/${ns.name}/serviceaccounts/${name}/token`;
  return (await ns.cluster.request("POST", path, { spec: { audiences } })).status.token;
}

function userOf(ns: Objects, { kind, name }: Json): string {
  return kind === "ServiceAccount" ? `system:serviceaccount:${ns.name}:${name}` : name;
}
