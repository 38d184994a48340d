/** ErrandSets as plain JSON, from what the operator stored. */
import type { SetException, SetTally } from "../api/errand/errand-set.js";
import { type ErrandSet, errandSets, hasTriggers } from "../api/errand/resources.js";
import { conditionIn } from "../errand/conditions.js";
import { hasStatus } from "../kube/errors.js";
import { isObjectName, labelValue } from "../model/names.js";
import { selectorText } from "../model/selector.js";
import { closest } from "../model/spelling.js";
import type { Cluster } from "./cluster.js";
import { NotFound } from "./errors.js";
import type { Explanation } from "./types.js";
import { count, sentence } from "./words.js";

export type { SetException };

const NO_MEMBERS: SetTally = {
  namespaces: 0,
  ready: 0,
  pending: 0,
  failing: 0,
  suspended: 0,
  conflicts: 0,
  exceptions: [],
};
const NOT_SEEN = "No operator has seen this spec yet. If that lasts, set sets.enabled in the chart";

/** Its members are the definitions that have the label `errand.dev/set`. */
export interface SetSummary extends SetTally {
  readonly name: string;
  readonly labels: Readonly<Record<string, string>>;
  /** As `kubectl -l` takes it. */
  readonly namespaceSelector: string;
  readonly state: "Ready" | "Reconciling" | "Stalled";
  readonly message: string;
  /** Otherwise its members run only when asked. */
  readonly hasTriggers: boolean;
  readonly createTime: string;
}

/** The name in `set/NAME` or `errandset/NAME`. */
export function setNameIn(text: string): string | undefined {
  return /^(?:errand)?sets?(?:\.errand\.dev)?\/(.*)$/is.exec(text)?.[1];
}

/** Empty where sets are switched off. */
export async function listSets({ client }: Pick<Cluster, "client">): Promise<SetSummary[]> {
  const all = await client
    .list(errandSets)
    .catch((error: unknown) => (hasStatus(error, 404) ? [] : Promise.reject(error)));
  return all.map(summaryOfSet);
}

export async function findSet(cluster: Pick<Cluster, "client">, name: string): Promise<SetSummary> {
  const set = isObjectName(name) && (await cluster.client.get(errandSets, { namespace: "", name }));
  if (set) return summaryOfSet(set);
  const others = await listSets(cluster).catch(() => []);
  const meant = closest(
    name,
    others.map((other) => other.name),
  );
  throw new NotFound(`there is no ErrandSet ${name}${meant ? `. Did you mean ${meant}?` : ""}`, meant);
}

function summaryOfSet(set: ErrandSet): SetSummary {
  const { observedGeneration, conditions: _, installs: __, createdIn: ___, ...tally } = set.status ?? {};
  const isSeen = observedGeneration === set.metadata.generation;
  const holds = (type: string): boolean => isSeen && conditionIn(set, type)?.status === "True";
  return {
    name: set.metadata.name,
    labels: set.metadata.labels ?? {},
    namespaceSelector: selectorText(set.spec.namespaceSelector),
    state: holds("Ready") ? "Ready" : holds("Stalled") ? "Stalled" : "Reconciling",
    message: (isSeen && conditionIn(set, "Ready")?.message) || NOT_SEEN,
    ...NO_MEMBERS,
    ...tally,
    hasTriggers: hasTriggers(set.spec.template.spec.triggers),
    createTime: set.metadata.creationTimestamp,
  };
}

export function explainSet(set: SetSummary): Explanation {
  const { name, exceptions } = set;
  const unnamed = set.namespaces - set.ready - exceptions.length;
  const [worst] = exceptions;
  return {
    dialect: "errand",
    kind: errandSets.kind,
    namespace: "",
    name,
    last: [],
    now: [
      worst
        ? `It is ${set.state}, with ${set.ready} of ${count(set.namespaces, "namespace")} ready.`
        : sentence(set.message),
      ...exceptions.map(({ namespace, message }) => `In ${namespace}: ${sentence(message)}`),
      ...(unnamed > 0 ? [`And ${unnamed} more: errand list -A -l errand.dev/set=${labelValue(name)}`] : []),
      ...(worst && set.message === NOT_SEEN ? [sentence(NOT_SEEN)] : []),
    ],
    next: [
      `Each served namespace that comes to match ${set.namespaceSelector} gets a member.`,
      `${set.hasTriggers ? "Each member has its own triggers and runs" : "Its members run only when asked"}: errand why ${name} -n ${worst?.namespace ?? "NAMESPACE"}`,
    ],
  };
}
