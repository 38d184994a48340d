/** Bounds the Secrets and ConfigMaps that queries hold whole while they fetch more. */
import type { KubeObject } from "../kube/objects.js";
import { sizeOf } from "../kube/queue/byte-budget.js";
import { LaneLimiter } from "../kube/queue/limiter.js";

const [MAX_HOLDERS, MAX_HOLDERS_PER_NAMESPACE] = [16, 6];
/** Only one query at a time goes on to fetch more once it holds this much. */
const LIGHT_BYTES = 1024 * 1024;

/** Lets one query fetch Secrets and ConfigMaps, one at a time. */
export interface FetchPermit {
  fetch(namespace: string, read: () => Promise<KubeObject | undefined>): Promise<KubeObject | undefined>;
  release(): void;
}

export class FetchPermits {
  readonly #light = new LaneLimiter(MAX_HOLDERS, MAX_HOLDERS_PER_NAMESPACE);
  readonly #heavy = new LaneLimiter(1, 1);

  /** The permit counts only from its first fetch. */
  open(): FetchPermit {
    let releaseLight: (() => void) | undefined;
    let releaseHeavy: (() => void) | undefined;
    let bytes = 0;
    return {
      fetch: async (namespace, read) => {
        releaseLight ??= await this.#light.acquire({ lane: namespace });
        if (bytes > LIGHT_BYTES) releaseHeavy ??= await this.#heavy.acquire({ lane: namespace });
        const config = await read();
        bytes += sizeOf(config);
        return config;
      },
      release() {
        releaseHeavy?.();
        releaseLight?.();
      },
    };
  }
}
