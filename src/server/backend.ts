import type { ArchiveReader } from "../archive/history.js";
import type { Cluster } from "../client/cluster.js";
import type { View } from "../client/view.js";
import type { DashboardScope } from "./protocol.js";

/** What all requests share. */
export interface Backend {
  readonly cluster: Cluster;
  readonly view: View;
  readonly scope: Pick<DashboardScope, "cluster" | "namespace" | "hasArchive">;
  readonly history?: ArchiveReader;
  /** Set for `errand server`, which acts for many people with an account of its own. */
  readonly shared?: {
    /** Absent for all. */
    readonly namespaces?: readonly string[];
    /** How often an open stream asks again whether its reader may read it. */
    readonly recheckMs: number;
  };
  /** Hears of what is nobody's bad input. */
  onFault?(error: unknown): void;
}

/** The driver is loaded only if there is an archive. */
export async function openHistory(url: string | undefined): Promise<ArchiveReader | undefined> {
  return url ? new (await import("../archive/history.js")).ArchiveReader(url) : undefined;
}
