import type { NodeSpec } from "kubernetes-types/core/v1.js";
import type { Client } from "../../kube/client/client.js";
import type { KubeObject, Resource } from "../../kube/objects.js";
import { formatSeconds } from "../../model/time.js";
import { KUBERNETES_VERSION } from "../releases.js";
import { CAPACITY, NODE_ADDRESS } from "./fields.js";

export type Node = KubeObject & { spec?: NodeSpec };

export const nodes: Resource<Node> = { apiVersion: "v1", kind: "Node", plural: "nodes", clusterScoped: true };
export const LOCAL_NODE = { namespace: "", name: "local" };

export async function registerNode(client: Client, logPort: number): Promise<void> {
  const { name } = LOCAL_NODE;
  const architecture = process.arch === "x64" ? "amd64" : process.arch;
  const labels = { "kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": architecture };
  const manifest = { apiVersion: "v1", kind: "Node", metadata: { name, labels } };
  await client.patch(nodes, LOCAL_NODE, manifest, { type: "apply" });

  const now = formatSeconds(Date.now());
  const ready = { type: "Ready", status: "True", reason: "LocalNodeReady", lastTransitionTime: now };
  const status = {
    capacity: CAPACITY,
    allocatable: CAPACITY,
    conditions: [{ ...ready, lastHeartbeatTime: now, message: "Runs commands with the host's programs" }],
    addresses: [{ type: "InternalIP", address: NODE_ADDRESS }],
    daemonEndpoints: { kubeletEndpoint: { Port: logPort } },
    nodeInfo: { architecture, operatingSystem: "linux", kubeletVersion: `v${KUBERNETES_VERSION}-local` },
  };
  await client.patch(nodes, LOCAL_NODE, { status }, { subresource: "status" });
}
