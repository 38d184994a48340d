/** Errands that run after one another and read one another's outputs, in a graph that the seed draws. */
import { fromSecret, onChange } from "../../faults/rig/manifests.js";
import { CONFIDENTIAL } from "../../faults/rig/tasks.js";
import { SECRETS } from "../cluster/resources.js";
import { endingOf, triggerOf } from "../invariants.js";
import type { Workload } from "../tenant.js";
import { ask, ERRANDS, expectServed, Input, PATIENT, someErrand, someTask } from "./common.js";

/** Its moments are versions of the store. */
interface Link {
  readonly name: string;
  readonly upstreams: readonly Link[];
  /** It reads the output of its first upstream, and follows changes. */
  readonly reads: boolean;
  seenAt?: number;
  startedAt?: number;
  succeededAt?: number;
  /** Set while its last run is one that failed. */
  failedAt?: number;
  /** How many things have happened that each call for at most one run, and how many runs were made. */
  causes: number;
  made: number;
}

export const chains: Workload = (tenant) => {
  const { random } = tenant;
  const input = new Input(tenant, "source");
  const links: Link[] = [];
  for (const name of ["fetch", "build", "test", "ship"].slice(0, random.between(3, 4))) {
    const upstreams = links.filter((_, place) => place === links.length - 1 || random.chance(0.6));
    links.push({ name, upstreams, reads: links.length > 0 && random.chance(0.3), causes: 0, made: 0 });
  }
  const [head] = links;
  const ancestorsOf = (link: Link): Link[] =>
    link.upstreams.flatMap((upstream) => [upstream, ...ancestorsOf(upstream)]);
  const outputOf = ({ name }: Link): string => `${name}-result`;
  const edit = (link: Link): void => {
    const { name, upstreams, reads } = link;
    const after = upstreams.map((upstream) => ({ errand: upstream.name }));
    const isRead = links.some((other) => other.reads && other.upstreams[0] === link);
    link.causes++;
    if (link === head || reads) tenant.trigger();
    tenant.apply(
      someErrand(
        tenant,
        { ...someTask(tenant, name), writes: isRead ? outputOf(link) : undefined },
        {
          inputs: link === head ? [input.source] : reads ? [fromSecret(outputOf(upstreams[0]))] : [],
          triggers: link === head ? onChange : { after, ...(reads && onChange) },
          concurrency: { policy: "Queue", limit: 1 },
          ...PATIENT,
        },
      ),
    );
  };
  for (const link of links) {
    edit(link);
    // An upstream that has failed holds a run that was already queued.
    if (link !== head) tenant.blocked.add(link.name);
  }
  return {
    actions: {
      changeInput: [6, () => [tenant.trigger(), head.causes++, input.change()], 40],
      edit: [3, () => edit(random.pick(links))],
      ask: [1, () => ask(tenant, random.pick(links).name)],
    },
    observe(change) {
      const { before, after, version, origin } = change;
      const link = links.find(
        ({ name }) => name === (after?.kind === "Errand" ? after.metadata.name : after?.spec?.errand),
      );
      if (!link) return;
      if (after.kind === "Errand") {
        if (origin.sentAt) link.seenAt ??= version;
        return;
      }
      if (after.status.startTime && !before.status.startTime) link.startedAt = version;
      const ending = endingOf(change);
      if (ending && ending !== "Skipped") link.failedAt = ending === "Failed" ? version : undefined;
      if (ending === "Succeeded") {
        link.succeededAt = version;
        // A success is one cause, and the output that it changes is another.
        for (const other of links) if (other.upstreams.includes(link)) other.causes += other.reads ? 2 : 1;
      }
      if (!triggerOf(change)) return;
      if (++link.made > link.causes) tenant.fail("P1", after, `is run ${link.made} for ${link.causes} causes`);
      const failed = ancestorsOf(link).find(
        ({ failedAt = Infinity, upstreams }) => upstreams.length > 0 && failedAt <= Number(origin.sentAt),
      );
      if (failed)
        tenant.fail("Chains", after, `was made although ${failed.name}, upstream, had failed and not succeeded since`);
    },
    converged: () => expectServed(tenant, head.name, input.value),
    verify() {
      for (const link of links) {
        const { name, upstreams, reads, seenAt = Infinity, startedAt = 0 } = link;
        const output = reads && tenant.get(SECRETS, outputOf(upstreams[0]));
        if (ancestorsOf(link).some(({ failedAt }) => failedAt) || (reads && !output)) continue;
        const news = upstreams.find(({ succeededAt = 0 }) => succeededAt > Math.max(seenAt, startedAt));
        if (news) tenant.fail("P1", tenant.get(ERRANDS, name), `did not run after the last success of ${news.name}`);
        if (output) expectServed(tenant, name, atob(output.data.value).replace(CONFIDENTIAL, ""));
      }
    },
  };
};
