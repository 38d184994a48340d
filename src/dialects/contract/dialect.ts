/** The seam between the one engine and the APIs that it serves. Everything behind it is pure. */
import type { KubeObject } from "../../kube/objects.js";
import type { Indexes, Watch } from "../../model/cluster-reader.js";
import type { DefinitionDialect } from "./definitions.js";
import type { Predecessor } from "./handover.js";
import type { PolicyDialect } from "./policies.js";
import type { RunDialect } from "./runs.js";
import type { Upkeep } from "./upkeep.js";

export interface Dialect {
  readonly name: string;
  /** One for each resource that the dialect reads, its own kinds included. Secrets and ConfigMaps need none. */
  readonly watches: readonly Watch[];
  /** If this has the same resource as `definitions`, each definition holds its run in its own status. */
  readonly runs: RunDialect;

  readonly definitions?: DefinitionDialect;
  readonly config?: ConfigWatch;
  readonly upkeep?: readonly Upkeep[];
  readonly policies?: PolicyDialect;
  readonly predecessor?: Predecessor;
}

/** Additions to the watch on the metadata of Secrets and ConfigMaps, which all dialects share. */
export interface ConfigWatch {
  readonly indexes?: Indexes<KubeObject>;
  /** Namespaces to read besides those served. By kind, because the right to list Secrets is the right to read them. */
  readonly alsoIn?: { readonly [kind: string]: readonly string[] };
}
