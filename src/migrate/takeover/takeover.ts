import type { Crd } from "../../api/crd.js";
import type { Dialect } from "../../dialects/contract/dialect.js";
import type { Client } from "../../kube/client/client.js";
import { systemClock } from "../../kube/clock.js";
import { type Deployment, deployments, isA, leases, namespaces, pods } from "../../kube/objects.js";
import { heldUntil } from "../../manager/predecessor.js";
import { own } from "../../model/json.js";
import { shortHash } from "../../model/names.js";
import { DIALECTS, FOREIGN_DIALECTS } from "../../registry.js";
import { Cache } from "../../runtime/cache.js";
import { configSources, fill, sourcesOf } from "../../runtime/sources.js";
import { TrackedReader } from "../../runtime/tracked-reader.js";
import type { PodSettings } from "../../workload/pod-settings.js";
import { helmDangers, versionDangers } from "./dangers.js";
import { type Forecast, forecast } from "./forecast.js";
import { furikoHandover } from "./handover/furiko.js";
import type { ClusterSurvey, Danger, Handover } from "./handover/handover.js";
import { keptnHandover } from "./handover/keptn.js";
import { quarksHandover } from "./handover/quarks.js";
import { crds, type StoredCrd } from "./resources.js";
import { crdSteps, type PlanStep, retirementSteps } from "./steps.js";

export interface TakeoverPlan extends Forecast {
  readonly dangers: readonly Danger[];
  /** In order. */
  readonly steps: readonly PlanStep[];
}

const HANDOVERS: Readonly<Record<string, (settings: object) => Handover>> = {
  quarks: () => quarksHandover,
  keptn: () => keptnHandover,
  furiko: furikoHandover,
};

/** No digest leaves this process, so it needs no key. */
const NO_KEYS = { keyId: "", publicKey: "", digest: shortHash };

/** Only reads. `signal` ends the watches that it opens. */
export async function planTakeover(
  client: Client,
  name: string,
  settings: PodSettings,
  signal: AbortSignal,
): Promise<TakeoverPlan> {
  const [descriptor, handover] = [DIALECTS.find((it) => it.name === name), own(HANDOVERS, name)?.(settings)];
  if (!descriptor || !handover)
    throw new Error(`there is no dialect ${name}; choose from ${FOREIGN_DIALECTS.join(", ")}`);
  const [dialect, ours] = await Promise.all([descriptor.load(settings), descriptor.crds()]);
  const schemas = await Promise.all(ours.map(async (crd) => [crd, await storedCrd(client, crd, name)] as const));
  const [found, spaces, pendingPods, cache] = await Promise.all([
    client.list(deployments),
    client.list(namespaces),
    client.list(pods, { fieldSelector: "status.phase=Pending" }),
    cacheOf(client, dialect, signal),
  ]);
  const all: ClusterSurvey["all"] = (resource) =>
    [...cache.informerOf(resource).all()].filter((object) => isA(resource, object));
  const { dangers, ...outlook } = await new TrackedReader({ cache, keys: NO_KEYS, clock: systemClock }, name, "").ask(
    (cluster) => {
      const survey = { cluster, namespaces: spaces, pendingPods, all };
      return { ...forecast(dialect, survey), dangers: handover.dangers(survey) };
    },
  );

  const objects = [dialect.runs.resource, dialect.definitions?.resource ?? []]
    .flat()
    .flatMap((resource) => all(resource));
  const inUse = new Set(objects.map(({ metadata }) => metadata.namespace));
  const retirements = await Promise.all(handover.retirement.map((each) => retirementSteps(client, each, found)));
  return {
    ...outlook,
    dangers: [
      ...(await unseenOperator(client, dialect, handover, found)),
      ...schemas.flatMap((pair) => versionDangers(...pair)),
      ...dangers,
      ...helmDangers([
        ...schemas.map(([, stored]) => stored),
        ...spaces.filter(({ metadata }) => inUse.has(metadata.name)),
      ]),
    ],
    steps: [...retirements.flat(), ...schemas.flatMap((pair) => crdSteps(client, ...pair))],
  };
}

async function storedCrd(client: Client, { metadata: { name } }: Crd, dialect: string): Promise<StoredCrd> {
  const stored = await client.get(crds, { namespace: "", name });
  if (stored) return stored;
  throw new Error(
    `the CRD ${name} is not installed, so there is nothing to take over. Add ${dialect} to the chart's dialects`,
  );
}

/** An informer would try again for ever; a command fails instead. */
function cacheOf(client: Client, dialect: Dialect, signal: AbortSignal): Promise<Cache> {
  return new Promise((resolve, reject) => {
    const onError = (_resource: unknown, error: unknown): void => reject(error);
    const sources = [
      ...configSources(client, [dialect], { onError }),
      ...sourcesOf(client, dialect.watches, { onError }),
    ];
    fill(sources, signal).then(() => resolve(new Cache(client, sources, () => undefined)), reject);
  });
}

async function unseenOperator(
  client: Client,
  { predecessor }: Dialect,
  handover: Handover,
  found: readonly Deployment[],
): Promise<Danger[]> {
  const stop = handover.retirement.find((each) => each.kind === "stop");
  if (!predecessor || !stop || found.some(stop.matches)) return [];
  const isRunning =
    predecessor.lease !== undefined && heldUntil(await client.get(leases, predecessor.lease)) > Date.now();
  return isRunning
    ? [
        {
          message: `${predecessor.name} holds its Lease, but no Deployment of it was found. Stop it yourself first`,
          blocks: true,
        },
      ]
    : [
        {
          message: `No Deployment of ${predecessor.name} was found. If it runs in some other way, stop it yourself first`,
        },
      ];
}
