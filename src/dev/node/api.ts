/** What the node asks of the API server. */
import { randomUUID } from "node:crypto";
import type { PodStatus, ServiceAccountTokenProjection } from "kubernetes-types/core/v1.js";
import { pause } from "../../kube/backoff.js";
import type { Client } from "../../kube/client/client.js";
import { pathOf } from "../../kube/client/wire.js";
import { hasStatus, messageOf } from "../../kube/errors.js";
import {
  type Address,
  configMaps,
  events,
  type Pod,
  persistentVolumeClaims,
  pods,
  secrets,
} from "../../kube/objects.js";
import { formatSeconds } from "../../model/time.js";
import type { SourceData, SourceKind } from "./environment.js";
import { RETRY_MS } from "./timers.js";
import type { VolumeSources } from "./volumes.js";

/** A token is never renewed, so it lasts at least this long. It ends with its pod anyway. */
const TOKEN_SECONDS = 7 * 24 * 3600;

export class NodeApi {
  constructor(
    private readonly client: Client,
    private readonly stopped: AbortSignal,
    private readonly report: (line: string) => void,
  ) {}

  /** Repeats a write to a pod until it succeeds, is refused for good, or the node stops. */
  async persist(write: () => Promise<void>): Promise<void> {
    while (!this.stopped.aborted) {
      try {
        return await write();
      } catch (error) {
        // The pod is gone, or its name now belongs to another.
        if (hasStatus(error, 404, 409) || (hasStatus(error, 422) && error.message.includes("metadata.uid"))) return;
        if (hasStatus(error, 400, 422)) return this.report(`The local node was refused: ${messageOf(error)}`);
        await pause(RETRY_MS, this.stopped);
      }
    }
  }

  async bind({ metadata: { namespace, name, uid } }: Pod, node: string): Promise<void> {
    const body = { apiVersion: "v1", kind: "Binding", metadata: { name, uid }, target: { kind: "Node", name: node } };
    await this.client.request({ method: "POST", path: pathOf(pods, { namespace, name }, "binding"), body, namespace });
  }

  /** A strategic merge keeps the conditions that others have set, such as `DisruptionTarget`. */
  async patchStatus({ metadata }: Pod, status: PodStatus, resourceVersion?: string): Promise<void> {
    await this.client.request({
      method: "PATCH",
      path: pathOf(pods, metadata, "status"),
      contentType: "application/strategic-merge-patch+json",
      body: { metadata: { uid: metadata.uid, resourceVersion }, status },
      namespace: metadata.namespace,
    });
  }

  async remove({ metadata }: Pod): Promise<void> {
    await this.client.delete(pods, metadata, { uid: metadata.uid, gracePeriodSeconds: 0 });
  }

  warn({ metadata: { namespace, name, uid } }: Pod, reason: string, message: string): void {
    const now = formatSeconds(Date.now());
    const created = this.client.create(events, {
      apiVersion: "v1",
      kind: "Event",
      metadata: { namespace, name: randomUUID() },
      involvedObject: { apiVersion: "v1", kind: "Pod", namespace, name, uid },
      type: "Warning",
      reason,
      message,
      source: { component: "local-node" },
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
    });
    // Events are best effort everywhere in Kubernetes.
    created.catch(() => {});
  }

  sourcesFor(pod: Pod): VolumeSources {
    const { namespace } = pod.metadata;
    return {
      read: (kind, name) => this.#read(kind, { namespace, name }),
      token: (request) => this.#token(pod, request),
      claim: (name) => this.#claim({ namespace, name }),
    };
  }

  async #claim(at: Address): Promise<string> {
    const claim = await this.client.get(persistentVolumeClaims, at);
    if (claim && !claim.metadata.deletionTimestamp) return claim.metadata.uid;
    throw new Error(`persistentvolumeclaim "${at.name}" ${claim ? "is being deleted" : "not found"}`);
  }

  async #read(kind: SourceKind, at: Address): Promise<SourceData | undefined> {
    if (kind === "secret") {
      const secret = await this.client.get(secrets, at);
      return secret && new Map(decoded(secret.data, "base64"));
    }
    const configMap = await this.client.get(configMaps, at);
    return configMap && new Map([...decoded(configMap.data, "utf8"), ...decoded(configMap.binaryData, "base64")]);
  }

  async #token({ metadata, spec }: Pod, request: ServiceAccountTokenProjection): Promise<string> {
    const { namespace, name, uid } = metadata;
    const { status } = await this.client.request<{ status: { token: string } }>({
      method: "POST",
      path: `/api/v1/namespaces/${namespace}/serviceaccounts/${spec.serviceAccountName}/token`,
      namespace,
      body: {
        spec: {
          audiences: request.audience ? [request.audience] : [],
          expirationSeconds: Math.max(request.expirationSeconds ?? 0, TOKEN_SECONDS),
          boundObjectRef: { apiVersion: "v1", kind: "Pod", name, uid },
        },
      },
    });
    return status.token;
  }
}

function decoded(data: Record<string, string> | undefined, encoding: BufferEncoding): [string, Buffer][] {
  return Object.entries(data ?? {}).map(([key, value]) => [key, Buffer.from(value, encoding)]);
}
