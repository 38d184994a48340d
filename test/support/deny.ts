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
  /** Further namespaces that it is for. */
  readonly alsoIn?: readonly Namespace[];
  /** Further resources, as in a webhook's rules. Their creates are left alone. */
  readonly updatesOf?: { readonly apiGroups: string[]; readonly resources: string[] };
  /** An object that it denies, to tell when it is in force. */
  readonly probe: Json;
  /** The status to deny an object with, or undefined to allow it. */
  readonly verdict: (object: Json, request: Json) => Json | Promise<Json>;
}

/** A validating webhook for one namespace's creates and updates. Gives the way to remove it. */
export async function deny(ns: Namespace, denial: Denial): Promise<() => Promise<void>> {
  const { resource, probe, verdict, alsoIn = [], updatesOf } = denial;
  const { cert, key } = await selfSigned(hostAddress);
  const server = createServer({ key, cert }, async (incoming, reply) => {
    const { apiVersion, kind, request }: Json = await json(incoming);
    const status = await verdict(request.object, request);
    const response = { uid: request.uid, allowed: !status, status };
    reply.setHeader("content-type", "application/json").end(JSON.stringify({ apiVersion, kind, response }));
  }).listen(0, hostAddress);
  await once(server, "listening");

  const kind = "ValidatingWebhookConfiguration";
  const webhook = {
    name: "deny.test.errand.dev",
    clientConfig: { url: `https://${hostAddress}:${(server.address() as AddressInfo).port}`, caBundle: btoa(cert) },
    namespaceSelector: {
      matchExpressions: [
        { key: "kubernetes.io/metadata.name", operator: "In", values: [ns, ...alsoIn].map(({ name }) => name) },
      ],
    },
    rules: [
      { apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE", "UPDATE"], resources: [resource] },
      ...(updatesOf ? [{ ...updatesOf, apiVersions: ["*"], operations: ["UPDATE"] }] : []),
    ],
    timeoutSeconds: 30,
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

export interface Hang {
  /** The namespaces from which a request has come that hangs. */
  readonly reached: Set<string>;
  remove(): Promise<void>;
}

/** A webhook that never answers for the objects that it `catches`. The probe must be named `probe`. */
export async function hang(
  ns: Namespace,
  denial: Omit<Denial, "verdict">,
  catches: (object: Json, request: Json) => boolean = () => true,
): Promise<Hang> {
  const reached = new Set<string>();
  const verdict = (object: Json, request: Json): Json => {
    if (object.metadata.name === "probe") return { code: 400 };
    if (!catches(object, request)) return undefined;
    if (!request.dryRun) reached.add(request.namespace);
    return new Promise(() => {});
  };
  return { reached, remove: await deny(ns, { ...denial, verdict }) };
}
