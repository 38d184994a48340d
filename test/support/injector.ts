import { once } from "node:events";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { selfSigned } from "../../src/dev/keys.js";
import type { Json } from "./cluster.js";
import { hostAddress } from "./environment.js";
import { shell } from "./manifests.js";
import type { Namespace } from "./namespace.js";

/** Adds a container to the namespace's new pods, as a service mesh's webhook does. Gives the way to undo that. */
export async function injectContainer(ns: Namespace, container: Json): Promise<() => Promise<void>> {
  const { cert, key } = await selfSigned(hostAddress);
  const patch = btoa(JSON.stringify([{ op: "add", path: "/spec/containers/0", value: container }]));
  const server = createServer({ key, cert }, async (incoming, reply) => {
    const { apiVersion, kind, request }: Json = await json(incoming);
    const response = { uid: request.uid, allowed: true, patchType: "JSONPatch", patch };
    reply.setHeader("content-type", "application/json").end(JSON.stringify({ apiVersion, kind, response }));
  }).listen(0, hostAddress);
  await once(server, "listening");

  const kind = "MutatingWebhookConfiguration";
  const url = `https://${hostAddress}:${(server.address() as AddressInfo).port}`;
  const webhook = {
    name: "injector.test.errand.dev",
    clientConfig: { url, caBundle: btoa(cert) },
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": ns.name } },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }],
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
  };
  await ns.apply({
    apiVersion: "admissionregistration.k8s.io/v1",
    kind,
    metadata: { name: ns.name },
    webhooks: [webhook],
  });

  const probe = { metadata: { name: "probe" }, ...shell("true") };
  await ns.until(
    () => ns.cluster.request("POST", `/api/v1/namespaces/${ns.name}/pods?dryRun=All`, probe),
    ({ spec }) => spec.containers.length === 2,
  );
  return async () => {
    await ns.delete(kind, ns.name);
    server.close().closeAllConnections();
  };
}
