import { type Danger, type Handover, runsImage } from "./handover.js";

const OPT_IN = "keptn.sh/lifecycle-toolkit";
const GATE = "keptn-prechecks-gate";

export const keptnHandover: Handover = {
  // The operator serves its own webhooks, and without it they would refuse nearly every pod in the cluster.
  retirement: [
    {
      kind: "removeWebhooks",
      mutating: "lifecycle-mutating-webhook-configuration",
      validating: "lifecycle-validating-webhook-configuration",
    },
    { kind: "stop", matches: runsImage("lifecycle-operator") },
  ],
  dangers({ namespaces, pendingPods }) {
    const gating = namespaces.filter(({ metadata }) => metadata.annotations?.[OPT_IN] === "enabled");
    const gated = pendingPods.filter(({ spec }) => spec.schedulingGates?.some(({ name }) => name === GATE));
    return [
      ...gating.map(
        ({ metadata: { name } }): Danger => ({
          message: `Keptn gates the workloads of namespace ${name}, and Errand does not: they will roll out with no pre- or post-deployment tasks, unless errand convert has moved those. Remove its annotation ${OPT_IN} to accept that`,
          blocks: true,
        }),
      ),
      ...gated.map(
        ({ metadata: { namespace, name } }): Danger => ({
          message: `Pod ${namespace}/${name} waits at the gate ${GATE}, which nothing will open. Let it through first, or remove the gate`,
          blocks: true,
        }),
      ),
    ];
  },
};
