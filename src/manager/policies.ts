/** The watches that policies need, and whether they work. */
import type { Logger } from "pino";
import type { PolicyDialect } from "../dialects/contract/dialect.js";
import { pause } from "../kube/backoff.js";
import type { Feed } from "../kube/cache/feed.js";
import type { Clock } from "../kube/clock.js";
import { hasStatus, messageOf } from "../kube/errors.js";
import type { Measurement } from "../model/measurement.js";
import { SECOND } from "../model/time.js";
import { fill, type Source } from "../runtime/sources.js";
import { policiesGauge } from "../telemetry/instruments.js";

/** A dialect that is not up by then, such as one whose old operator still runs, holds the others no longer. */
const RESTORE_PATIENCE_MS = 30 * SECOND;
const CURE = "set policies.enabled=true in the chart, or pass --policies off";

/** Without their CRD there are no policies, and so none is missed. */
function isReadable({ state, refusal }: Feed): boolean {
  return state === "filled" || (state === "refused" && hasStatus(refusal, 404));
}

export class PolicyFeeds {
  constructor(
    private readonly dialect: PolicyDialect | undefined,
    readonly sources: readonly Source[],
    log: Logger,
  ) {
    for (const feed of sources.flatMap(({ informer }) => informer.feeds)) {
      let isTold = false;
      feed.subscribe(() => {
        if (isReadable(feed)) isTold = false;
        if (feed.state !== "refused" || isReadable(feed) || isTold) return;
        isTold = true;
        const message = `cannot watch ${feed.resource.plural}, so policies may be out of date, or hold all runs; ${CURE}`;
        log.warn({ error: messageOf(feed.refusal) }, message);
      });
    }
  }

  /** Resolves once they are listed or refused. No run may be restored before, or it would not count at their gates. */
  start(signal: AbortSignal): Promise<void> {
    return fill(this.sources, signal);
  }

  /** Under a limit, a run may start only once the active runs of all dialects have been counted. */
  async untilCounted(restored: Promise<unknown>, clock: Clock, signal: AbortSignal): Promise<void> {
    const { dialect } = this;
    const policies = this.sources.find(({ resource }) => resource === dialect?.resource)?.informer.all() ?? [];
    if (![...policies].some((object) => dialect?.read(object).limit !== undefined)) return;
    await Promise.race([restored, pause(RESTORE_PATIENCE_MS, signal, clock)]);
  }

  gauges(): Measurement[] {
    const feeds = this.sources.flatMap(({ informer }) => informer.feeds);
    return feeds.length > 0 ? [policiesGauge(feeds.every(isReadable))] : [];
  }
}
