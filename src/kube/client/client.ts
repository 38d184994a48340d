import type { Readable } from "node:stream";
import type {
  Api,
  CreateOptions,
  DeleteOptions,
  ListOptions,
  LogOptions,
  Page,
  PatchOptions,
  WatchEvent,
  WatchOptions,
} from "../api.js";
import type { Connection } from "../auth/credentials.js";
import { ApiError, hasCode, hasStatus, messageOf, NetworkError, ReplyTooLarge, type Status } from "../errors.js";
import { type Address, type KubeObject, type Manifest, pods, type Resource } from "../objects.js";
import { Pacer } from "../queue/pacer.js";
import { type Call, type CallOptions, type ClientOptions, Transport } from "./transport.js";
import { decode, lineSplitter, normalize, pathOf } from "./wire.js";

export type * from "../api.js";
export type { ClientOptions };

const patchTypes = {
  merge: "application/merge-patch+json",
  json: "application/json-patch+json",
  apply: "application/apply-patch+yaml",
} as const;

const methods = {
  get: "GET",
  list: "GET",
  watch: "GET",
  create: "POST",
  update: "PUT",
  patch: "PATCH",
  delete: "DELETE",
} as const;

/** A page is parsed in one step. */
const maxPageBytes = 2 * 1024 * 1024;

interface WirePage<T> {
  readonly items: T[] | null;
  readonly metadata: { readonly resourceVersion: string; readonly continue?: string };
}

/** The Kubernetes API over HTTP. */
export class Client implements Api {
  readonly #transport: Transport;
  /** Watches have a slice of their own, so that a backlog of work does not leave the caches behind. */
  readonly #watchPacer = new Pacer();

  constructor(connection: Connection, options: ClientOptions = {}) {
    this.#transport = new Transport(connection, options);
  }

  async get<T extends KubeObject>(resource: Resource<T>, at: Address, options?: CallOptions): Promise<T | undefined> {
    try {
      return normalize(resource, await this.request<T>(callTo("get", resource, at, options)));
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  async list<T extends KubeObject>(resource: Resource<T>, options: ListOptions = {}): Promise<T[]> {
    const pages: T[][] = [];
    for await (const { items } of this.pages(resource, options)) pages.push(items);
    return pages.flat();
  }

  async *pages<T extends KubeObject>(resource: Resource<T>, options: ListOptions = {}): AsyncGenerator<Page<T>> {
    const { namespace, labelSelector, fieldSelector, metadataOnly, fromWatchCache, pageSize = 500 } = options;
    let [next, limit]: [string | undefined, number] = [undefined, pageSize];
    for (;;) {
      // Only its objects' number can be asked for, so a page that turns out large is dropped for a shorter one.
      const call: Call = {
        ...callTo("list", resource, { namespace }, options),
        query: {
          labelSelector,
          fieldSelector,
          ...(fromWatchCache ? { resourceVersion: 0 } : { limit, continue: next }),
        },
        accept: metadataOnly ? acceptAs("PartialObjectMetadataList") : undefined,
        maxReplyBytes: limit > 1 && !fromWatchCache ? maxPageBytes : undefined,
      };
      const reply = await this.#transport
        .exchange(call, (text) => ({ page: decode<WirePage<T>>(text), bytes: text.length }))
        .catch((error: unknown) => (error instanceof ReplyTooLarge ? undefined : Promise.reject(error)));
      if (reply === undefined) {
        limit = Math.ceil(limit / 8);
        continue;
      }
      const { page, bytes } = reply;
      if (bytes < maxPageBytes / 3) limit = Math.min(limit * 2, pageSize);
      next = page.metadata.continue;
      const items = (page.items ?? []).map((item) => normalize(resource, item));
      yield { items, resourceVersion: page.metadata.resourceVersion };
      if (!next) return;
    }
  }

  async create<T extends KubeObject>(
    resource: Resource<T>,
    manifest: Manifest<T>,
    options: CreateOptions = {},
  ): Promise<T> {
    const call = callTo("create", resource, manifest.metadata, options);
    const query = {
      dryRun: options.dryRun ? "All" : undefined,
      fieldValidation: options.strict ? "Strict" : undefined,
    };
    return normalize(resource, await this.request<T>({ ...call, query, body: manifest }));
  }

  async replace<T extends KubeObject>(resource: Resource<T>, object: T, options?: CallOptions): Promise<T> {
    const call = callTo("update", resource, object.metadata, options);
    return normalize(resource, await this.request<T>({ ...call, body: object }));
  }

  async patch<T extends KubeObject>(
    resource: Resource<T>,
    at: Address,
    patch: object,
    options: PatchOptions = {},
  ): Promise<T> {
    const { type = "merge" } = options;
    const call = callTo("patch", resource, at, options);
    const query = {
      dryRun: options.dryRun ? "All" : undefined,
      fieldValidation: options.strict ? "Strict" : options.lenient ? "Ignore" : undefined,
      fieldManager: options.fieldManager,
      ...(type === "apply" && { fieldManager: "errand", force: true }),
    };
    return normalize(resource, await this.request<T>({ ...call, query, body: patch, contentType: patchTypes[type] }));
  }

  async delete<T extends KubeObject>(
    resource: Resource<T>,
    at: Address,
    options: DeleteOptions = {},
  ): Promise<T | undefined> {
    const { uid, propagation = "Background", gracePeriodSeconds } = options;
    const body = { propagationPolicy: propagation, gracePeriodSeconds, preconditions: uid ? { uid } : undefined };
    try {
      const answer = await this.request<T>({ ...callTo("delete", resource, at, options), body });
      return answer.kind === "Status" ? undefined : normalize(resource, answer);
    } catch (error) {
      if (hasStatus(error, 404) || (uid && hasStatus(error, 409))) return undefined;
      throw error;
    }
  }

  async logs(at: Address, options: LogOptions): Promise<Readable> {
    const { container, follow, previous, tailLines, limitBytes, timestamps, sinceTime, signal } = options;
    const query = { container, follow, previous, tailLines, limitBytes, timestamps, sinceTime };
    return this.#transport.stream({ ...callTo("get", pods, at, { subresource: "log", signal }), query });
  }

  async watch<T extends KubeObject>(
    resource: Resource<T>,
    options: WatchOptions,
    onEvent: (event: WatchEvent<T>) => void,
  ): Promise<void> {
    const { namespace, labelSelector, fieldSelector, metadataOnly, resourceVersion, stallMs = 90_000 } = options;
    const response = await this.#transport.stream({
      ...callTo("watch", resource, { namespace }, options),
      query: { watch: true, allowWatchBookmarks: true, labelSelector, fieldSelector, resourceVersion },
      accept: metadataOnly ? acceptAs("PartialObjectMetadata") : undefined,
    });
    let stalled = false;
    const timer = setTimeout(() => {
      stalled = true;
      response.destroy();
    }, stallMs);
    const split = lineSplitter();
    const deliver = (line: string): void => {
      const event = decode<WatchEvent<T> | { type: "ERROR"; object: Status }>(line);
      if (event.type === "ERROR") throw new ApiError(event.object.code ?? 500, event.object);
      normalize(resource, event.object);
      onEvent(event);
    };
    /** Takes at least one line, from the end. */
    const deliverSome = (lines: string[]): void => {
      options.signal?.throwIfAborted();
      for (let line = lines.pop(); line; line = this.#watchPacer.isSpent() ? undefined : lines.pop()) deliver(line);
    };
    try {
      for await (const chunk of response) {
        timer.refresh();
        const lines = split(chunk).reverse();
        while (lines.length > 0) await this.#watchPacer.run(namespace ?? "", () => deliverSome(lines));
      }
    } catch (cause) {
      options.signal?.throwIfAborted();
      if (stalled) return;
      if (!hasCode(cause, "ECONNRESET")) throw cause;
      throw new NetworkError(`the watch of ${resource.plural} was cut: ${messageOf(cause)}`, { cause });
    } finally {
      clearTimeout(timer);
    }
  }

  request<T = unknown>(call: Call): Promise<T> {
    return this.#transport.exchange(call, decode<T>);
  }

  /** Fails every request and stream that is under way, and all later ones. */
  close(): void {
    this.#transport.close();
  }
}

function callTo(
  verb: keyof typeof methods,
  resource: Resource,
  at: Partial<Address>,
  { subresource, priority, signal, queueSignal, timeoutMs }: CallOptions & { subresource?: string } = {},
): Call {
  return {
    verb,
    method: methods[verb],
    path: pathOf(resource, verb === "create" ? { namespace: at.namespace } : at, subresource),
    resource: subresource ? `${resource.plural}/${subresource}` : resource.plural,
    namespace: at.namespace,
    priority,
    signal,
    queueSignal,

    timeoutMs,
    confidential: isConfidential(verb, resource) ? `${verb} ${resource.kind} ${at.name ?? ""}`.trim() : undefined,
  };
}

/** Outputs go to both kinds. Admission is shown the stored object too, so even a delete's refusal can quote it. */
function isConfidential(verb: keyof typeof methods, { apiVersion, plural }: Resource): boolean {
  return methods[verb] !== "GET" && apiVersion === "v1" && (plural === "secrets" || plural === "configmaps");
}

function acceptAs(kind: string): string {
  return `application/json;as=${kind};g=meta.k8s.io;v=v1`;
}
