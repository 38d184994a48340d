import type { Crd } from "../../api/crd.js";
import type { KubeObject, Resource } from "../../kube/objects.js";

export interface StoredCrd extends KubeObject {
  spec: Crd["spec"] & { conversion?: { strategy: string } };
  status?: { storedVersions?: string[] };
}

export const crds: Resource<StoredCrd> = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  plural: "customresourcedefinitions",
  clusterScoped: true,
};

function webhookConfigurations(kind: string): Resource {
  return { apiVersion: "admissionregistration.k8s.io/v1", kind, plural: `${kind.toLowerCase()}s`, clusterScoped: true };
}

export const mutatingWebhooks = webhookConfigurations("MutatingWebhookConfiguration");
export const validatingWebhooks = webhookConfigurations("ValidatingWebhookConfiguration");

export function titleOf({ kind, metadata: { namespace, name } }: KubeObject): string {
  return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
}
