import type { Client } from "../kube/client/client.js";
import { type Lease, leases } from "../kube/objects.js";
import { heldUntil } from "../manager/predecessor.js";
import { LEASE_NAME } from "../model/marks.js";

/** One for each Errand operator that is running. */
export async function heldLeases(client: Client): Promise<Lease[]> {
  const all = await client.list(leases, { fieldSelector: `metadata.name=${LEASE_NAME}` });
  return all.filter((lease) => heldUntil(lease) > Date.now());
}
