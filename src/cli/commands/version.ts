import type { Client } from "../../kube/client/client.js";
import { hasStatus } from "../../kube/errors.js";
import { type Lease, leases } from "../../kube/objects.js";
import { heldUntil } from "../../manager/predecessor.js";
import { LEASE_NAME } from "../../model/marks.js";
import { operatorInfoOf } from "../../model/operator-info.js";
import type { Instant } from "../../model/time.js";
import { VERSION } from "../../model/version.js";
import { type ClusterFlags, inSession } from "../connect/session.js";
import { type DataFormat, EXIT, type ExitCode } from "../program/command.js";
import { aligned } from "../render/table.js";
import { printData } from "../terminal/data.js";
import { printLines, say } from "../terminal/print.js";

/** Stands for the releases that do not say which they are. */
const UNNAMED_RELEASE = "1.x";
const USUAL_NAMESPACE = "errand-system";

interface VersionFlags extends ClusterFlags {
  readonly client?: boolean;
  readonly output?: DataFormat;
}

interface Versions {
  readonly client: string;
  /** The leader of each install, by the namespace of its Lease. */
  readonly operators: readonly { readonly namespace: string; readonly version: string }[];
  readonly warnings: readonly string[];
}

const CLIENT_ONLY: Versions = { client: VERSION, operators: [], warnings: [] };

export async function version(flags: VersionFlags): Promise<ExitCode> {
  if (flags.client) return printVersions(CLIENT_ONLY, flags);
  const found = await inSession(flags, ({ client }) => readLeases(client, flags.namespace)).catch(
    async (error: unknown) => {
      // As with kubectl, the client's version is given even when the cluster's cannot be.
      await printVersions(CLIENT_ONLY, flags);
      throw error;
    },
  );
  return printVersions(versionsOf(VERSION, found, Date.now()), flags);
}

export function versionsOf(client: string, found: readonly Lease[], now: Instant): Versions {
  const operators = found
    .filter((lease) => heldUntil(lease) > now)
    .map((lease) => ({
      namespace: lease.metadata.namespace ?? "",
      version: operatorInfoOf(lease)?.version ?? UNNAMED_RELEASE,
    }));
  const warnings = operators
    .filter(({ version }) => version !== client)
    .map(
      ({ namespace, version }) =>
        `the operator in ${namespace} is ${version}, and this client is ${client}. Upgrade the older one: an older operator ignores the fields that it does not know`,
    );
  return { client, operators, warnings: operators.length > 0 ? warnings : ["no operator is running"] };
}

async function readLeases(client: Client, namespace: string | undefined): Promise<Lease[]> {
  const listIn = (namespace?: string): Promise<Lease[]> =>
    client.list(leases, { namespace, fieldSelector: `metadata.name=${LEASE_NAME}` });
  if (namespace) return listIn(namespace);
  return listIn().catch((error: unknown) => (hasStatus(error, 403) ? listIn(USUAL_NAMESPACE) : Promise.reject(error)));
}

async function printVersions(versions: Versions, { output }: VersionFlags): Promise<ExitCode> {
  const operators = versions.operators.map(({ namespace, version }) => ["Operator", version, namespace]);
  await (output ? printData(versions, output) : printLines(aligned([["Client", versions.client], ...operators])));
  for (const warning of versions.warnings) say(`warning: ${warning}`);
  return EXIT.success;
}
