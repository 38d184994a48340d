/** The archive, as far as one caller may see it. */
import type { ArchivedRun, Owner, Search } from "../archive/history.js";
import type { Name } from "../client/find.js";
import { namespaces } from "../kube/objects.js";
import type { Access } from "./access.js";
import type { HistoryPage } from "./protocol.js";
import { HttpError } from "./refusal.js";

export interface HistoryQuery extends Search {
  readonly namespace?: string;
  readonly errand?: string;
  readonly dialect?: string;
}

export async function historyPage(access: Access, query: HistoryQuery): Promise<HistoryPage> {
  const { history } = access.backend;
  if (!history) throw new HttpError(501, "this server has no archive. Set the chart's archive.urlSecret");
  const owners = await history.owners({ namespace: query.namespace, name: query.errand, dialect: query.dialect });
  // A row shows namespace/name, and the archive has the two as words.
  return history.page(await visibleOwners(access, owners), { ...query, q: query.q?.replaceAll("/", " ") });
}

export async function archivedRun(access: Access, at: Name): Promise<ArchivedRun | undefined> {
  const runs = (await access.backend.history?.runsNamed(access.within(at))) ?? [];
  const owners = await visibleOwners(
    access,
    runs.map(({ owner }) => owner),
  );
  return runs.find(({ owner }) => owners.includes(owner));
}

/** A RoleBinding does not open the runs of a deleted namespace that had the same name, so UIDs are compared. */
async function visibleOwners(access: Access, owners: readonly Owner[]): Promise<Owner[]> {
  const { client } = access.cluster;
  const uids = new Map<string, Promise<string | undefined>>();
  const uidOf = (name: string): Promise<string | undefined> => {
    const uid = uids.get(name) ?? client.get(namespaces, { namespace: "", name }).then((it) => it?.metadata.uid);
    uids.set(name, uid);
    return uid;
  };
  const served = access.backend.shared?.namespaces;
  const named = await access.visible(
    owners.filter(({ namespace }) => served?.includes(namespace) ?? true),
    (owner) => owner,
  );
  const isTheirs = async ({ dialect, namespace, namespaceUid }: Owner): Promise<boolean> =>
    (await access.may("get", { dialect, namespace: "", name: "" })) || (await uidOf(namespace)) === namespaceUid;
  const theirs = await Promise.all(named.map(isTheirs));
  return named.filter((_owner, position) => theirs[position]);
}
