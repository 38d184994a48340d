import { MONITORED_LABEL, quarksJobs } from "../../../api/quarks/resources.js";
import { inferMemory } from "../../../dialects/quarks/run/inherited.js";
import { type Danger, type Handover, runsImage } from "./handover.js";

export const quarksHandover: Handover = {
  retirement: [{ kind: "stop", matches: runsImage("quarks-job") }],
  dangers({ cluster, namespaces, all }) {
    const ids = [...new Set(namespaces.flatMap(({ metadata }) => metadata.labels?.[MONITORED_LABEL] ?? []))].sort();
    const unclear = all(quarksJobs).filter(
      (object) => object.status?.lastReconcile && !object.status.errand && !inferMemory(object, cluster).requests,
    );
    return [
      {
        message:
          "quarks-job holds no Lease, so Errand cannot tell if it comes back. Keep whatever deploys it from scaling it up again",
      },
      ...idDangers(ids),
      ...unclear.map(({ metadata: { namespace, name } }) => ({
        message: `QuarksJob ${namespace}/${name} has a lastReconcile that may be a trigger that never ran, or only old. Set its strategy to now if it should run`,
      })),
    ];
  },
};

function idDangers(ids: readonly string[]): Danger[] {
  if (ids.every((id) => id === "default")) return [];
  const installs = ids.map((id) => `--monitored-id ${id}`).join(", and another with ");
  return [{ message: `An install serves only the namespaces with its monitored ID. Start one with ${installs}` }];
}
