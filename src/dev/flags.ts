/** The command lines of the control plane's programs. */
import { join } from "node:path";
import type { ClusterCredentials } from "./credentials.js";

export interface Layout {
  readonly dir: string;
  readonly credentials: ClusterCredentials;
  readonly ports: { readonly api: number; readonly etcd: number; readonly etcdPeer: number };
  readonly audit: { readonly policy: string; readonly log: string } | undefined;
}

function flags(values: Record<string, string | number | boolean>): string[] {
  return Object.entries(values).map(([name, value]) => `--${name}=${value}`);
}

export function loopbackUrl(port: number): string {
  return `https://127.0.0.1:${port}`;
}

/** Set as variables because etcd refuses a flag it does not know, and these come and go between versions. */
export const ETCD_ENV = {
  // Without it, a watch with no resourceVersion times out on etcd 3.4.
  ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL: "500ms",
  ETCD_UNSUPPORTED_ARCH: process.arch,
};

export function etcdFlags({ dir, credentials: { certFile, keyFile }, ports }: Layout): string[] {
  return flags({
    "data-dir": join(dir, "etcd"),
    "listen-client-urls": loopbackUrl(ports.etcd),
    "advertise-client-urls": loopbackUrl(ports.etcd),
    "listen-peer-urls": loopbackUrl(ports.etcdPeer),
    "initial-advertise-peer-urls": loopbackUrl(ports.etcdPeer),
    "initial-cluster": `default=${loopbackUrl(ports.etcdPeer)}`,
    "cert-file": certFile,
    "key-file": keyFile,
    "trusted-ca-file": certFile,
    "client-cert-auth": true,
    "peer-cert-file": certFile,
    "peer-key-file": keyFile,
    "peer-trusted-ca-file": certFile,
    "peer-client-cert-auth": true,
    // A lone member still waits out an election before it serves.
    "heartbeat-interval": 40,
    "election-timeout": 200,
  });
}

export function apiServerFlags({ credentials, ports, audit }: Layout): string[] {
  const { certFile, keyFile, signingKeyFile, tokenFile } = credentials;
  return flags({
    "etcd-servers": loopbackUrl(ports.etcd),
    "etcd-cafile": certFile,
    "etcd-certfile": certFile,
    "etcd-keyfile": keyFile,
    "bind-address": "127.0.0.1",
    "advertise-address": "127.0.0.1",
    // The `kubernetes` Service may not point at a loopback address.
    "endpoint-reconciler-type": "none",
    "secure-port": ports.api,
    "tls-cert-file": certFile,
    "tls-private-key-file": keyFile,
    "anonymous-auth": false,
    "token-auth-file": tokenFile,
    "authorization-mode": "RBAC",
    "service-cluster-ip-range": "10.96.0.0/16",
    "service-account-issuer": "https://kubernetes.default.svc",
    "service-account-key-file": signingKeyFile,
    "service-account-signing-key-file": signingKeyFile,
    "enable-admission-plugins": "OwnerReferencesPermissionEnforcement",
    // Only the node lifecycle controller, which is off, would lift the taint that this puts on a new node.
    "disable-admission-plugins": "TaintNodesByCondition",
    "kubelet-preferred-address-types": "InternalIP",
    "kubelet-certificate-authority": certFile,
    "kubelet-client-certificate": certFile,
    "kubelet-client-key": keyFile,
    ...(audit && { "audit-policy-file": audit.policy, "audit-log-path": audit.log, "audit-log-maxsize": 10_000 }),
  });
}

export function controllerManagerFlags({ dir, credentials }: Layout, kubeconfig: string, qps: number): string[] {
  return flags({
    kubeconfig,
    // Without this controller the node needs no heartbeat, and a laptop's sleep evicts nothing.
    controllers: "*,-node-lifecycle-controller",
    "leader-elect": false,
    "secure-port": 0,
    "service-account-private-key-file": credentials.signingKeyFile,
    "root-ca-file": credentials.certFile,
    "flex-volume-plugin-dir": join(dir, "volume-plugins"),
    "kube-api-qps": qps,
    "kube-api-burst": Math.ceil(qps * 1.5),
  });
}
