import { once } from "node:events";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { selfSigned } from "../src/dev/keys.js";
import { pods } from "../src/kube/objects.js";
import { template } from "./apis.js";
import type { Rig } from "./rig.js";

const LOOPBACK = "127.0.0.1";
const webhooks = {
  apiVersion: "admissionregistration.k8s.io/v1",
  kind: "ValidatingWebhookConfiguration",
  plural: "validatingwebhookconfigurations",
  clusterScoped: true,
} as const;

/** Has the admission of pods hang in these namespaces. `calls` counts the requests that it holds. */
export async function hangAdmission(rig: Rig, namespaces: readonly string[]): Promise<{ calls: number }> {
  const held = { calls: 0 };
  const { cert, key } = await selfSigned(LOOPBACK);
  const server = createServer({ key, cert }, () => held.calls++).listen(0, LOOPBACK);
  await once(server.unref(), "listening");
  const webhook = {
    name: "hang.bench.errand.dev",
    clientConfig: { url: `https://${LOOPBACK}:${(server.address() as AddressInfo).port}`, caBundle: btoa(cert) },
    namespaceSelector: {
      matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "In", values: namespaces }],
    },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }],
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    timeoutSeconds: 30,
  };
  const { apiVersion, kind } = webhooks;
  const configuration = { apiVersion, kind, metadata: { name: namespaces[0] }, webhooks: [webhook] };
  await rig.client.create(webhooks, configuration);
  const probe = { apiVersion: "v1", kind: "Pod", ...template, metadata: { namespace: namespaces[0], name: "probe" } };
  while (held.calls === 0) {
    await rig.client.create(pods, probe, { dryRun: true, signal: AbortSignal.timeout(500) }).catch(() => undefined);
  }
  held.calls = 0;
  return held;
}
