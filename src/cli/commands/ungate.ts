import { UserError } from "../../client/errors.js";
import { heldPodsOf, workloadIn } from "../../client/held-pods.js";
import { count } from "../../client/words.js";
import { loadAdapters } from "../../registry.js";
import { type ClusterFlags, inSession } from "../connect/session.js";
import { type DataFormat, EXIT, type ExitCode } from "../program/command.js";
import { printData } from "../terminal/data.js";
import { printLines, say } from "../terminal/print.js";

interface UngateFlags extends ClusterFlags {
  readonly apply?: boolean;
  readonly force?: boolean;
  readonly output?: DataFormat;
}

export function ungate(text: string, flags: UngateFlags): Promise<ExitCode> {
  const { apply = false, force = false, output } = flags;
  return inSession(flags, async (session) => {
    const workload = workloadIn(text, session.namespace);
    if (!workload)
      throw new UserError("name a workload like deployment/api, statefulset/db, daemonset/agent or pod/NAME");
    // Pods must be freed after the CRDs are gone too, so the cluster is not asked which APIs it has.
    const held = await heldPodsOf({ ...session, adapters: await loadAdapters(["errand.dev"]) }, workload);
    if (apply) for (const pod of held) await pod.ungate(force);

    const items = held.map(({ name, holds, isOutdated }) => ({
      name,
      freed: (force && !isOutdated) || holds.length === 0,
      message: holds[0]?.message,
    }));
    const kept = items.filter(({ freed }) => !freed).length;
    const verb = apply ? "is freed" : "would be freed";
    const lines = items.map(({ name, freed, message }) => `${name} ${freed ? verb : `stays. ${message}`}`);
    await (output ? printData({ items, applied: apply }, output) : printLines(lines));
    if (items.length === 0) say(`No gate of Errand's holds a pod of ${text}`);
    const forcible = force ? 0 : held.filter(({ holds, isOutdated }) => holds.length > 0 && !isOutdated).length;
    if (forcible > 0) say(`Add --force to free the ${count(forcible, "pod")} whose key has not succeeded`);
    if (!apply && items.length > kept) say("Nothing was changed. Add --apply to free them");
    return apply && kept > 0 ? EXIT.runDidNotSucceed : EXIT.success;
  });
}
