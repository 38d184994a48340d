/** ErrandPolicies as plain JSON, and which of them apply to a definition. */

import { type ErrandPolicy, errandPolicies } from "../api/errand/resources.js";
import { appliesTo, freezeAt, stretchAfter } from "../engine/admission/policies.js";
import { errandPolicyDialect, policyProblems } from "../errand/policy.js";
import { hasStatus } from "../kube/errors.js";
import { namespaces } from "../kube/objects.js";
import type { Policy } from "../model/policy.js";
import type { Reason } from "../model/result.js";
import { selectorText } from "../model/selector.js";
import { formatOptional, formatTime, type Instant } from "../model/time.js";
import type { Cluster } from "./cluster.js";
import type { DefinitionSummary } from "./types.js";

const MAX_STRETCHES = 200;

export interface FreezeStretch {
  readonly policy: string;
  readonly name: string;
  readonly from: string;
  /** Absent for a freeze that cannot be read, which holds until it is mended. */
  readonly until?: string;
}

export interface PolicySummary {
  readonly name: string;
  /** As `kubectl -l` takes them. Empty for all. */
  readonly namespaceSelector: string;
  readonly selector: string;
  readonly limit?: number;
  /** Over all installs. */
  readonly active: number;
  readonly queued: number;
  /** False where no install has policies switched on, and for a moment after it was created or edited. */
  readonly isApplied: boolean;
  /** Says which freeze is in force. */
  readonly frozen?: string;
  readonly problems: readonly string[];
  /** The present or the next stretch of each freeze that has one. */
  readonly freezes: readonly FreezeStretch[];
}

/** The policies of a cluster, as they were when they were read. */
export class Policies {
  readonly #cluster: Cluster;
  readonly #objects: readonly ErrandPolicy[];
  readonly #labels = new Map<string, Promise<Record<string, string> | undefined>>();
  /** Answers of `freezeAt`, since many errands share their policies and their slots. */
  readonly #freezes = new Map<string, Reason | undefined>();

  private constructor(
    cluster: Cluster,
    objects: readonly ErrandPolicy[],
    /** The user may not list them, so there may be some all the same. */
    readonly areHidden: boolean,
  ) {
    this.#cluster = cluster;
    this.#objects = objects;
  }

  static async read(cluster: Cluster): Promise<Policies> {
    try {
      return new Policies(cluster, await cluster.client.list(errandPolicies), false);
    } catch (error) {
      if (!hasStatus(error, 403, 404)) throw error;
      return new Policies(cluster, [], error.status === 403);
    }
  }

  summaries(now: Instant): PolicySummary[] {
    return this.#objects.map((object) => {
      const policy = errandPolicyDialect.read(object);
      const total = (field: "active" | "queued"): number =>
        (object.status?.installs ?? []).reduce((sum, install) => sum + install[field], 0);
      return {
        name: policy.name,
        namespaceSelector: selectorText(policy.namespaceSelector),
        selector: selectorText(policy.selector),
        limit: policy.limit,
        active: total("active"),
        queued: total("queued"),
        isApplied: this.isSeen(policy) && object.status?.observedGeneration === object.metadata.generation,
        frozen: this.freezeAt([policy], now)?.message,
        problems: policyProblems(object).map(({ message }) => message),
        freezes: stretchesOf(policy, now, Number.POSITIVE_INFINITY, 1),
      };
    });
  }

  /** The stretches of all freezes that reach into a period. */
  freezes(from: Instant, to: Instant): FreezeStretch[] {
    const seen = this.#objects.map(errandPolicyDialect.read).filter((policy) => this.isSeen(policy));
    return seen.flatMap((policy) => stretchesOf(policy, from, to, MAX_STRETCHES));
  }

  /** The freeze of these policies that is in force at that time. A policy that no operator has seen is ignored. */
  freezeAt(policies: readonly Policy[], at: Instant): Reason | undefined {
    const seen = policies.filter((policy) => policy.freezes.length > 0 && this.isSeen(policy));
    if (seen.length === 0) return undefined;
    const key = [at, ...seen.map(({ name }) => name)].join();
    if (!this.#freezes.has(key)) this.#freezes.set(key, freezeAt(seen, at)?.why);
    return this.#freezes.get(key);
  }

  async applyingTo({ namespace, labels }: Pick<DefinitionSummary, "namespace" | "labels">): Promise<Policy[]> {
    if (this.#objects.length === 0) return [];
    const home = this.#labels.get(namespace) ?? this.#labelsOf(namespace);
    this.#labels.set(namespace, home);
    const namespaceLabels = await home;
    return this.#objects.map(errandPolicyDialect.read).filter((policy) => appliesTo(policy, namespaceLabels, labels));
  }

  /** False where no install has policies switched on, and for a moment after it was created. */
  isSeen({ name }: Policy): boolean {
    return this.#objects.some(({ metadata, status }) => metadata.name === name && status?.installs !== undefined);
  }

  /** Of a namespace that may not be read, only the label of its name is known. */
  #labelsOf(name: string): Promise<Record<string, string> | undefined> {
    return this.#cluster.client.get(namespaces, { namespace: "", name }).then(
      (found) => found?.metadata.labels,
      (error: unknown) => (hasStatus(error, 403) ? { "kubernetes.io/metadata.name": name } : Promise.reject(error)),
    );
  }
}

/** At most `most` of each freeze. */
function stretchesOf(policy: Policy, from: Instant, to: Instant, most: number): FreezeStretch[] {
  return policy.freezes.flatMap((freeze) => {
    const stretches: FreezeStretch[] = [];
    for (let at: Instant | undefined = from; at !== undefined && stretches.length < most; ) {
      const stretch = stretchAfter(freeze, at);
      if (!stretch || stretch.from > to) break;
      stretches.push({
        policy: policy.name,
        name: freeze.name,
        from: formatTime(stretch.from),
        until: formatOptional(stretch.until),
      });
      at = stretch.until;
    }
    return stretches;
  });
}
