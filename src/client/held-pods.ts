/** The pods of a workload that our scheduling gates hold. */

import { errands } from "../api/errand/resources.js";
import { isPodOf, ROLLING, type Rolling } from "../engine/observe/rollout.js";
import { absorb } from "../engine/triggers/absorb.js";
import { KEY_UNKNOWN, type OnceKeys, onceKeysOf, whyGated } from "../engine/triggers/scheduling-gates.js";
import { errandDefinitions } from "../errand/definition/adapter.js";
import { reviewGates, UNSCHEDULED, withStoredProblem } from "../errand/rollouts/gated-pods.js";
import type { Api } from "../kube/api.js";
import { type Address, controllerOf, type KubeObject, type Pod, pods, type Resource } from "../kube/objects.js";
import { latestOf, retryOnConflict } from "../kube/retry.js";
import type { Reason } from "../model/result.js";
import type { WorkloadRef } from "../model/rollout.js";
import { isOurGate, type OnceGate, parseGate } from "../model/scheduling-gate.js";
import { selectorText } from "../model/selector.js";
import { perform } from "./actions.js";
import type { Cluster } from "./cluster.js";
import { EMPTY_CLUSTER } from "./cluster-reader.js";
import { NotFound } from "./errors.js";
import { runsOf } from "./find.js";
import type { Explanation } from "./types.js";
import { count, sentence } from "./words.js";

export interface HeldWorkload extends Address {
  readonly kind: WorkloadRef["kind"] | "Pod";
}

export interface HeldPod {
  readonly name: string;
  /** Why each gate stays that does. With none, the pod only waits for an operator. */
  readonly holds: readonly Reason[];
  /** Its workload has moved on, as after a rollback. Forcing it would start the version that was given up. */
  readonly isOutdated: boolean;
  /** Removes the gates whose keys have succeeded or, with `force`, all of ours unless it is outdated. */
  ungate(force: boolean): Promise<void>;
}

const NAMES: Readonly<Record<HeldWorkload["kind"], readonly string[]>> = {
  Deployment: ["deployment", "deployments", "deploy"],
  StatefulSet: ["statefulset", "statefulsets", "sts"],
  DaemonSet: ["daemonset", "daemonsets", "ds"],
  Pod: ["pod", "pods", "po"],
};
const KINDS = ["Deployment", "StatefulSet", "DaemonSet", "Pod"] as const;

/** Reads `deployment/api` as kubectl does. Undefined for anything else. */
export function workloadIn(text: string, namespace: string): HeldWorkload | undefined {
  const [, word = "", name] = /^([^/.]+)[^/]*\/(.+)$/.exec(text) ?? [];
  const kind = KINDS.find((each) => NAMES[each].includes(word.toLowerCase()));
  return kind && name ? { kind, namespace, name } : undefined;
}

export async function heldPodsOf(cluster: Cluster, workload: HeldWorkload): Promise<HeldPod[]> {
  const gatesOf = (pod: Pod): OnceGate[] =>
    pod.spec.schedulingGates?.flatMap(({ name }) => parseGate(name) ?? []) ?? [];
  const { owner, all } = await podsOf(cluster, workload);
  const gated = all.filter((pod) => pod.spec.schedulingGates?.some(isOurGate) && !pod.metadata.deletionTimestamp);
  const keys = new Map<string, OnceKeys | undefined>();
  for (const name of new Set(gated.flatMap(gatesOf).map(({ errand }) => errand)))
    keys.set(name, await keysOf(cluster, { namespace: workload.namespace, name }));
  const whyNot = (gate: OnceGate): Reason | undefined => whyGated(gate, keys.get(gate.errand));
  return gated.map((pod) => {
    const outdated = owner && whyOutdated(pod, owner, whyNot);
    return {
      name: pod.metadata.name,
      holds: outdated ? [outdated] : reviewGates(pod, whyNot).holds,
      isOutdated: outdated !== undefined,
      ungate: (force) => ungate(cluster, pod, whyNot, force && !outdated),
    };
  });
}

/** A StatefulSet never replaces a pod that has not become ready, so after a rollback it stays until it is deleted. */
function whyOutdated(pod: Pod, owner: Rolling, whyNot: (gate: OnceGate) => Reason | undefined): Reason | undefined {
  const wanted = new Set(owner.spec?.template.spec?.schedulingGates?.map(({ name }) => name));
  const dropped = pod.spec.schedulingGates?.filter(isOurGate).find(({ name }) => {
    const gate = parseGate(name);
    return !wanted.has(name) && (!gate || whyNot(gate));
  });
  if (!dropped) return undefined;
  const { namespace, name } = pod.metadata;
  const cure = `Delete the pod, and it is made again from the present template: kubectl delete pod -n ${namespace} ${name}`;
  const message = `Held by the gate ${dropped.name}, which ${owner.kind} ${owner.metadata.name} no longer has. ${cure}`;
  return { reason: "GateOutdated", message };
}

export async function explainWorkload(cluster: Cluster, workload: HeldWorkload): Promise<Explanation> {
  const tally = new Map<string, number>();
  for (const { holds } of await heldPodsOf(cluster, workload)) {
    const late =
      "Their keys have succeeded, but no operator has released them. Check that one runs with the chart's rollouts.gates, or use errand ungate";
    for (const message of holds.length > 0 ? holds.map(withCure) : [late])
      tally.set(message, (tally.get(message) ?? 0) + 1);
  }
  const now = [...tally].map(([message, pods]) => sentence(`${count(pods, "pod")}: ${message}`));
  return {
    dialect: "errand",
    ...workload,
    last: [],
    now: now.length > 0 ? now : ["No gate of Errand's holds a pod of it."],
    next: [],
  };
}

function withCure({ reason, message }: Reason): string {
  return reason === KEY_UNKNOWN
    ? `${message}. If its work has been done, free the pods with errand ungate --force --apply`
    : message;
}

async function podsOf(
  { client }: Cluster,
  { kind, namespace, name }: HeldWorkload,
): Promise<{ owner?: Rolling; all: Pod[] }> {
  const absent = new NotFound(`no ${kind} "${name}" in namespace "${namespace}"`);
  if (kind === "Pod") {
    const pod = await client.get(pods, { namespace, name });
    if (!pod) throw absent;
    return { owner: await workloadOfPod(client, pod), all: [pod] };
  }
  const workload = await client.get(ROLLING[kind], { namespace, name });
  if (!workload) throw absent;
  const selection = { namespace, labelSelector: selectorText(workload.spec?.selector), fieldSelector: UNSCHEDULED };
  return { owner: workload, all: (await client.list(pods, selection)).filter((pod) => isPodOf(workload, pod)) };
}

async function keysOf(cluster: Cluster, at: Address): Promise<OnceKeys | undefined> {
  const adapter = cluster.adapters.find(({ definitions }) => definitions === errands);
  const errand = adapter && (await cluster.client.get(errands, at));
  const definition = errand && errandDefinitions.read(errand, EMPTY_CLUSTER);
  if (!adapter || !errand || !definition) return undefined;
  const isOwn = ({ metadata }: { metadata: Pod["metadata"] }): boolean =>
    metadata.ownerReferences?.some(({ uid }) => uid === errand.metadata.uid) ?? false;
  const runs = (await runsOf(cluster, { adapter, at })).map(({ run }) => run).filter(({ object }) => isOwn(object));
  const memory = absorb(errandDefinitions.memory(errand, EMPTY_CLUSTER), runs, definition, Date.now());
  return onceKeysOf({ definition: withStoredProblem(errand, definition), memory, runs });
}

function ungate(
  { client }: Cluster,
  listed: Pod,
  whyNot: (gate: OnceGate) => Reason | undefined,
  force: boolean,
): Promise<void> {
  const reread = (): Promise<Pod | undefined> => latestOf(client, pods, listed);
  return retryOnConflict(listed, reread, async (pod) => {
    const { release } = reviewGates(pod, whyNot, force);
    if (release) await perform(client, release);
  });
}

const replicaSets: Resource = { apiVersion: "apps/v1", kind: "ReplicaSet", plural: "replicasets" };

/** The Deployment, StatefulSet or DaemonSet that made a pod, if one did. */
async function workloadOfPod(client: Api, pod: KubeObject): Promise<Rolling | undefined> {
  const parent = (await controllerAmong(client, pod, [replicaSets])) ?? pod;
  return controllerAmong(client, parent, Object.values(ROLLING));
}

async function controllerAmong<T extends KubeObject>(
  client: Api,
  object: KubeObject,
  resources: readonly Resource<T>[],
): Promise<T | undefined> {
  const owner = controllerOf(object);
  const resource = resources.find(({ apiVersion, kind }) => apiVersion === owner?.apiVersion && kind === owner.kind);
  return owner && resource && client.get(resource, { namespace: object.metadata.namespace, name: owner.name });
}
