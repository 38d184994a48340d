import { once } from "node:events";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { selfSigned } from "../../src/dev/keys.js";
import type { Json } from "./cluster.js";
import { hostAddress } from "./environment.js";
import type { Namespace } from "./namespace.js";

export interface Denial {
  readonly resource: "pods" | "secrets" | "configmaps";
  /** An object that it denies, to tell when it is in force. */
  readonly probe: Json;
  /** The status to deny an object with, or undefined to allow it. */
  readonly verdict: (object: Json) => Json | Promise<Json>;
}

/** A validating webhook for one namespace's creates and updates. Gives the way to remove it. */
export async function deny(ns: Namespace, { resource, probe, verdict }: Denial): Promise<() => Promise<void>> {
  const { cert, key } = await selfSigned(hostAddress);
  const server = createServer({ key, cert }, async (incoming, reply) => {
    const { apiVersion, kind, request }: Json = await json(incoming);
    const status = await verdict(request.object);
    const response = { uid: request.uid, allowed: !status, status };
    reply.setHeader("content-type", "application/json").end(JSON.stringify({ apiVersion, kind, response }));
  }).listen(0, hostAddress);
  await once(server, "listening");

  const kind = "ValidatingWebhookConfiguration";
  const webhook = {
    name: "deny.test.errand.dev",
    clientConfig: { url: `https://${hostAddress}:${(server.address() as AddressInfo).port}`, caBundle: btoa(cert) },
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": ns.name } },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE", "UPDATE"], resources: [resource] }],
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
  };
  const metadata = { name: ns.name };
  await ns.apply({ apiVersion: "admissionregistration.k8s.io/v1", kind, metadata, webhooks: [webhook] });
  const path = `/api/v1/namespaces/${ns.name}/${resource}?dryRun=All`;
  await ns.until(() =>
    ns.cluster.request("POST", path, probe).then(
      () => false,
      (error) => /denied/.test(error.message),
    ),
  );
  return async () => {
    await ns.delete(kind, ns.name);
    server.close().closeAllConnections();
  };
}
