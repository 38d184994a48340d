import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../kube/client/client.js";
import { type Lease, leases } from "../kube/objects.js";
import { heldUntil } from "../manager/predecessor.js";
import { LEASE_NAME } from "../model/marks.js";
import { MINUTE } from "../model/time.js";

const POLL_MS = 250;

/** One for each Errand operator that is running. */
export async function heldLeases(client: Client): Promise<Lease[]> {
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
