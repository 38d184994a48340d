import type { Api } from "../kube/api.js";
import type { Feed } from "../kube/cache/feed.js";
import { Informer, type InformerOptions } from "../kube/cache/informer.js";
import { type Namespace, namespaces } from "../kube/objects.js";

export interface ScopeOptions {
  /** Absent for all. */
  readonly namespaces?: readonly string[];
  readonly namespaceSelector?: string;
}

/** The namespaces that this install serves. */
export class Scope {
  readonly names: readonly string[] | undefined;
  readonly #selected: Informer<Namespace> | undefined;

  constructor(client: Api, options: ScopeOptions, watching: InformerOptions<Namespace>) {
    const labelSelector = options.namespaceSelector;
    this.names = options.namespaces;
    this.#selected = labelSelector
      ? new Informer(client, namespaces, { ...watching, labelSelector, metadataOnly: true })
      : undefined;
  }

  async start(signal: AbortSignal): Promise<void> {
    await this.#selected?.start(signal);
  }

  /** The parts that are served, or not, each by itself. Undefined stands for the whole cluster, which has one watch. */
  get parts(): readonly (string | undefined)[] {
    return this.names ? [...new Set(this.names)] : [undefined];
  }

  partOf(namespace: string): string | undefined {
    return this.names && namespace;
  }

  /** What `includes` relies on. */
  get feeds(): Feed[] {
    return this.#selected?.feedsOf() ?? [];
  }

  includes(name: string): boolean {
    if (this.names && !this.names.includes(name)) return false;
    return !this.#selected || this.#selected.get({ namespace: "", name }) !== undefined;
  }

  /** Tells of each namespace that enters or leaves the selection. */
  subscribe(listener: (name: string) => void): void {
    this.#selected?.subscribe((before, after) => {
      const changed = before && after ? undefined : (before ?? after);
      if (changed && this.names?.includes(changed.metadata.name) !== false) listener(changed.metadata.name);
    });
  }
}
