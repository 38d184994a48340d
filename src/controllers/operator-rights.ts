/** Whether the operator has the rights that a definition needs. Roles cannot be watched, so it asks. */

import type { Requirements } from "../dialects/contract/definitions.js";
import { hasRight } from "../kube/access-review.js";
import type { Api } from "../kube/api.js";
import type { Clock } from "../kube/clock.js";
import type { Right } from "../kube/objects.js";
import type { Reason } from "../model/result.js";
import { SECOND } from "../model/time.js";

/** How long a grant is believed, and how often whoever lacks a right asks again. A denial is never remembered. */
export const RIGHTS_RECHECK_MS = 5 * SECOND;

export class OperatorRights {
  readonly #granted = new Set<string>();
  #since = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly client: Api,
    private readonly clock: Clock,
  ) {}

  /** Whether they are known to be met, with no need to ask. */
  areMet({ switchedOff, rights }: Requirements): boolean {
    return !switchedOff && rights.every((right) => this.#isGranted(right));
  }

  /** Throws if the API server gives no verdict. */
  async whyUnmet({ switchedOff, rights }: Requirements): Promise<Reason | undefined> {
    if (switchedOff) return switchedOff;
    for (const right of rights) if (!this.#isGranted(right) && !(await this.#ask(right))) return right.why;
    return undefined;
  }

  #isGranted(right: Right): boolean {
    if (this.clock.elapsed() >= this.#since + RIGHTS_RECHECK_MS) {
      this.#granted.clear();
      this.#since = this.clock.elapsed();
    }
    return scopesOf(right).some((scope) => this.#granted.has(keyOf(scope)));
  }

  async #ask(right: Right): Promise<boolean> {
    for (const scope of scopesOf(right)) {
      if (!(await hasRight(this.client, scope))) continue;
      this.#granted.add(keyOf(scope));
      return true;
    }
    return false;
  }
}

/** The widest first, so that one answer serves all namespaces where a ClusterRole gives the right. */
function scopesOf(right: Right): Right[] {
  const { namespace, name } = right.at;
  return [{}, { namespace }, ...(name === undefined ? [] : [right.at])].map((at) => ({ ...right, at }));
}

function keyOf({ verb, resource, subresource, at }: Right): string {
  return [verb, resource.apiVersion, resource.plural, subresource, at.namespace, at.name].join(" ");
}
