import { afterAll, beforeAll } from "vitest";
import type { Json } from "./cluster.js";
import { Database } from "./database.js";
import { renderChart } from "./helm.js";
import { Namespace } from "./namespace.js";
import { installLabel, type Operator } from "./operator.js";
import { type Server, startServer } from "./server.js";
import { type Suite, useOperator } from "./suite.js";

export interface ServedSuite extends Suite {
  readonly database: Database;
  /** Starts a server, which ends with the file. */
  serve(args?: readonly string[], env?: Record<string, string>): Promise<Server>;
}

/** An operator with an archive, and servers. All have only the chart's rights, under its admission policy. */
export function useServedOperator({
  dialects = [],
  args = [],
  values = {},
}: {
  dialects?: string[];
  args?: string[];
  /** More of the chart's. */
  values?: Json;
} = {}): ServedSuite {
  const database = new Database();
  afterAll(() => database.remove());
  const env: Record<string, string> = {};
  const servers: Server[] = [];
  let kubeconfigs: Record<string, string>;
  beforeAll(async () => {
    await database.start();
    kubeconfigs = await chartRights(suite.operator, { dialects, ...values });
    Object.assign(env, database.env, { KUBECONFIG: kubeconfigs.operator });
  });
  const suite = useOperator({ dialects, args, env });
  afterAll(() => {
    for (const { child } of servers) child.kill("SIGKILL");
  });
  return {
    ...suite,
    database,
    async serve(flags = [], more = {}) {
      const shown = ["--dialects", dialects.join(",")];
      const server = await startServer(String(kubeconfigs.server), [...shown, ...flags], { ...database.env, ...more });
      servers.push(server);
      return server;
    },
  };
}

/** Applies the chart's accounts, roles and admission policy. Gives a kubeconfig for the operator and for the server. */
async function chartRights(operator: Operator, values: Json = {}): Promise<Record<string, string>> {
  const { cluster, name } = await operator.system();
  const system = new Namespace(cluster, name, [], async () => "");
  await system.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name } });
  const settings = {
    namespaceSelector: { [installLabel]: name },
    server: {
      enabled: true,
      url: "https://errand.test",
      oidc: { issuer: "https://id.test", clientId: "a", secret: "b" },
    },
    policies: { enabled: true },
    archive: { urlSecret: "archive" },
    admissionPolicy: { enabled: true },
    crds: { install: false },
    rbac: { aggregate: false },
  };
  const objects = await renderChart({ ...settings, ...values }, name);
  await system.apply(...objects.filter(({ kind }) => /Role|ServiceAccount|AdmissionPolicy/.test(kind)));
  const server = await system.kubeconfigOf("errand-server");
  // As in its pod. It keeps sessions there.
  await cluster.kubectl(["config", "set-context", "--current", "--namespace", name], { env: { KUBECONFIG: server } });
  return { operator: await system.kubeconfigOf("errand"), server };
}
