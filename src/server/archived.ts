/** The archive, as far as one caller may see it. */
import type { ArchivedRun, Owner, Search } from "../archive/history.js";
import type { Name } from "../client/find.js";
import { namespaces } from "../kube/objects.js";
import type { HistoryPage } from "./protocol.js";
import { Refusal } from "./refusal.js";
import type { Visit } from "./visit.js";

export interface HistoryQuery extends Search {
  readonly namespace?: string;
  readonly errand?: string;
  readonly dialect?: string;
}

export async function historyPage(visit: Visit, query: HistoryQuery): Promise<HistoryPage> {
  const { history } = visit.backend;
  if (!history) throw new Refusal(501, "this server has no archive. Set the chart's archive.urlSecret");
  const owners = await history.owners({ namespace: query.namespace, name: query.errand, dialect: query.dialect });
  return history.page(await visibleOwners(visit, owners), query);
}

export async function archivedRun(visit: Visit, at: Name): Promise<ArchivedRun | undefined> {
  const runs = (await visit.backend.history?.runsNamed(visit.within(at))) ?? [];
  const owners = await visibleOwners(
    visit,
    runs.map(({ owner }) => owner),
  );
  return runs.find(({ owner }) => owners.includes(owner));
}

/** A right in a namespace is about the one that exists now, and not about an earlier team's under its name. */
async function visibleOwners(visit: Visit, owners: readonly Owner[]): Promise<Owner[]> {
  const { client } = visit.cluster;
  const uids = new Map<string, Promise<string | undefined>>();
  const uidOf = (name: string): Promise<string | undefined> => {
    const uid = uids.get(name) ?? client.get(namespaces, { namespace: "", name }).then((it) => it?.metadata.uid);
    uids.set(name, uid);
    return uid;
  };
  const served = visit.backend.shared?.namespaces;
  const named = await visit.visible(
    owners.filter(({ namespace }) => served?.includes(namespace) ?? true),
    (owner) => owner,
  );
  const isTheirs = async ({ dialect, namespace, namespaceUid }: Owner): Promise<boolean> =>
    (await visit.may("get", { dialect, namespace: "", name: "" })) || (await uidOf(namespace)) === namespaceUid;
  const theirs = await Promise.all(named.map(isTheirs));
  return named.filter((_owner, position) => theirs[position]);
}
