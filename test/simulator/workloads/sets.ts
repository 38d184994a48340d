/**
 * An ErrandSet sets its namespace up once for each key, while the label flaps and the member is deleted.
 * A stranger has a second set's name.
 */
import { errandFor } from "../../faults/rig/manifests.js";
import { taskTextOf } from "../../faults/rig/tasks.js";
import type { Json } from "../../support/cluster.js";
import { isA, NAMESPACES } from "../cluster/resources.js";
import { endingOf } from "../invariants.js";
import type { Workload } from "../tenant.js";
import { ERRANDS, PATIENT, someTask } from "./common.js";

const SETS = { apiVersion: "errand.dev/v1", kind: "ErrandSet" };
const MARK = "errand.dev/suspended-by-set";

const keyOf = ({ template }: Json): number => JSON.parse(String(taskTextOf(template.spec))).edit;
const holds = ({ status }: Json, type: string): boolean =>
  status.conditions?.some((it: Json) => it.type === type && it.status === "True");
const isPersons = ({ metadata, spec }: Json): boolean => spec.triggers.suspend && !metadata.annotations?.[MARK];

export const sets: Workload = (tenant) => {
  const { random, server, namespace } = tenant;
  const [name, taken] = [`setup-${namespace}`, `taken-${namespace}`];
  const home = server.get(NAMESPACES, { name: namespace });
  const succeeded = new Set<number>();
  let key = 0;
  let wasDeleted = false;
  let wasCreatedLate = false;

  const write = (name: string, spec: Json): void => {
    const ownerReferences = [{ ...NAMESPACES, name: namespace, uid: home.metadata.uid }];
    const { metadata = { name, ownerReferences } } = server.get(SETS, { name }) ?? {};
    const set = {
      ...SETS,
      metadata,
      spec: { namespaceSelector: { matchLabels: { member: namespace } }, template: { spec } },
    };
    if (metadata.uid) server.replace(set);
    else server.create(set);
  };
  const nextKey = (): void => {
    tenant.trigger();
    const task = { ...someTask(tenant, name), edit: ++key };
    write(name, errandFor(task, { triggers: { once: { key: `v${key}` } }, ...PATIENT }).spec);
  };
  const label = (isOn: boolean): void =>
    tenant.patch(home, { metadata: { labels: { member: isOn ? namespace : null } } });
  const edit = (spec: Json, annotations = {}): void =>
    tenant.patch(tenant.get(ERRANDS, name), { metadata: { annotations }, spec });
  const suspend = (suspend: boolean): void => edit({ triggers: { suspend } }, { [MARK]: null });

  const stranger = tenant.apply(errandFor(someTask(tenant, taken), {}));
  write(taken, { ...stranger.spec, warnAfter: "1h" });
  nextKey();
  return {
    actions: {
      nextKey: [4, nextKey, 3],
      flap: [6, () => label(random.chance(0.65)), 6],
      editMember: [1, () => edit({ propagateLabels: ["team"] })],
      suspend: [1, () => suspend(random.chance(0.4))],
      deleteMember: [
        2,
        () => {
          wasDeleted ||= tenant.get(ERRANDS, name) !== undefined;
          tenant.delete(tenant.get(ERRANDS, name));
        },
      ],
    },
    leave() {
      label(true);
      suspend(false);
    },
    observe(change) {
      const { before, after, origin } = change;
      if (isA(ERRANDS, before) && origin.author !== "user") {
        const { name: changed } = before.metadata;
        if (changed === taken && after && (after.metadata.generation !== 1 || after.metadata.ownerReferences))
          tenant.fail("P6", after, "is a stranger's, and was written");
        if (changed === name && after && isPersons(before) && !isPersons(after))
          tenant.fail("P6", after, "lost a person's suspension");
      }
      wasCreatedLate ||= !before && isA(ERRANDS, after) && Boolean(origin.late);
      if (after?.spec?.errand !== name || !after.status.work) return;
      const started = keyOf(after.status.work);
      if (!before.status.work && succeeded.has(started) && !wasCreatedLate)
        tenant.fail("P1", after, `started for key v${started}, which had succeeded`);
      if (endingOf(change) === "Succeeded") succeeded.add(started);
    },
    verify() {
      const [set, blocked, member] = [
        server.get(SETS, { name }),
        server.get(SETS, { name: taken }),
        tenant.get(ERRANDS, name),
      ];
      const { triggers, propagateLabels } = member?.spec ?? {};
      if (triggers?.once.key !== `v${key}` || triggers.suspend || propagateLabels)
        tenant.fail("Sets", set, "has no member like its template");
      if (member.metadata.finalizers?.length) tenant.fail("Sets", member, "still has its finalizer");
      if (member.status.conditions.some(({ reason }: Json) => reason === "MemberRecreated")) {
        if (!wasDeleted) tenant.fail("Sets", member, "waits for an answer, though no member was deleted");
        if (!holds(set, "Stalled")) tenant.fail("P7", set, "does not report its member that waits");
      } else {
        if (!tenant.executions.some(({ task }) => task.name === name && task.edit === key))
          tenant.fail("P1", set, `never ran for key v${key}`);
        if (holds(set, "Ready") !== succeeded.has(key)) tenant.fail("P6", set, "has the wrong condition Ready");
      }
      if (blocked.status.conflicts !== 1 || !holds(blocked, "Stalled"))
        tenant.fail("Sets", blocked, "does not report its conflict");
    },
  };
};
