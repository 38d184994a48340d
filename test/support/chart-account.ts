import { renderChart } from "./helm.js";
import type { Install } from "./launch.js";
import { Namespace } from "./namespace.js";

export interface Account {
  readonly kubeconfig: string;
  discard(): Promise<void>;
}

/** Applies the chart's service account and cluster-wide roles, so that a permission it lacks fails a scenario. */
export async function chartAccount({ cluster, systemNamespace, dialects = [] }: Install): Promise<Account> {
  const system = new Namespace(cluster, systemNamespace, [], async () => "");
  const home = await system.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: system.name } });
  if (!(await system.get("ServiceAccount", "errand"))) {
    // The selector and the retention are there for the permissions that they bring.
    const settings = {
      dialects,
      namespaceSelector: { any: "label" },
      keptn: { retention: "1h" },
      rollouts: { restart: true },
      policies: { enabled: true },
      sets: { enabled: true },
    };
    const objects = await renderChart(
      { ...settings, crds: { install: false }, rbac: { aggregate: false } },
      system.name,
    );
    const ownerReferences = [{ apiVersion: "v1", kind: "Namespace", name: system.name, uid: home.metadata.uid }];
    for (const object of objects.filter(({ kind }) => /Role|ServiceAccount/.test(kind))) {
      await system.apply({ ...object, metadata: { ...object.metadata, ownerReferences } });
    }
  }
  return { kubeconfig: await system.kubeconfigOf("errand"), discard: () => system.clear() };
}
