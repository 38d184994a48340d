import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../kube/client/client.js";
import { hasStatus } from "../../kube/errors.js";
import { type Lease, leases, namespaces } from "../../kube/objects.js";
import { heldUntil } from "../../manager/predecessor.js";
import { LEASE_NAME } from "../../model/marks.js";
import { operatorInfoOf } from "../../model/operator-info.js";
import { MINUTE } from "../../model/time.js";

const POLL_MS = 250;

/** One for each Errand operator that is running. */
async function heldLeases(client: Client): Promise<Lease[]> {
  const all = await client.list(leases, { fieldSelector: `metadata.name=${LEASE_NAME}` });
  return all.filter((lease) => heldUntil(lease) > Date.now());
}

/**
 * An uninstall takes the operator's rights before it stops, so it cannot free its Lease. One that runs out within a
 * minute is therefore watched until it does, or is renewed.
 */
export async function liveLeases(client: Client): Promise<Lease[]> {
  let held = await heldLeases(client);
  const unrenewed = new Set(held.map(({ metadata }) => metadata.resourceVersion));
  const isRunningOut = (lease: Lease): boolean =>
    unrenewed.has(lease.metadata.resourceVersion) && heldUntil(lease) < Date.now() + MINUTE;
  while (held.length > 0 && held.every(isRunningOut)) {
    await sleep(POLL_MS);
    held = await heldLeases(client);
  }
  return held;
}

/** Those of these namespaces that no running operator has in its scope. None, for someone who may not find out. */
export async function unservedAmong(client: Client, wanted: ReadonlySet<string>): Promise<Set<string>> {
  try {
    const scopes = await Promise.all((await heldLeases(client)).map((lease) => scopeOf(client, lease)));
    return new Set([...wanted].filter((name) => !scopes.some((includes) => includes(name))));
  } catch (error) {
    if (hasStatus(error, 403)) return new Set();
    throw error;
  }
}

async function scopeOf(client: Client, lease: Lease): Promise<(namespace: string) => boolean> {
  const info = operatorInfoOf(lease);
  // An operator from before 2.0.0 cannot read the slot that a takeover hands on.
  if (!info) return () => false;
  const { namespaces: named, namespaceSelector: labelSelector } = info;
  const selected = labelSelector && (await client.list(namespaces, { labelSelector, metadataOnly: true }));
  return (name) =>
    (named?.includes(name) ?? true) && (!selected || selected.some(({ metadata }) => metadata.name === name));
}
