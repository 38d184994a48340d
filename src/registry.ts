/** The list of dialects. Each loads on demand: one that is switched off, and the schema library, cost no memory. */

import type { Crd } from "./api/crd.js";
import type { ClientAdapter } from "./dialects/contract/client-adapter.js";
import type { DialectDescriptor } from "./dialects/contract/descriptor.js";
import type { Dialect } from "./dialects/contract/dialect.js";
import type { Handover } from "./dialects/contract/handover.js";
import type { ManifestKind } from "./dialects/contract/manifest.js";
import { furiko } from "./dialects/furiko/index.js";
import { keptn } from "./dialects/keptn/index.js";
import { quarks } from "./dialects/quarks/index.js";
import { errand } from "./errand/index.js";
import type { PodSettings } from "./workload/pod-settings.js";

/** The native one first. It is always served. */
export const DIALECTS: readonly DialectDescriptor[] = [errand, quarks, keptn, furiko];

export const FOREIGN_DIALECTS: readonly string[] = DIALECTS.filter((it) => it !== errand).map(({ name }) => name);

function nativeAnd(foreign: readonly string[]): DialectDescriptor[] {
  return DIALECTS.filter((it) => it === errand || foreign.includes(it.name));
}

/** The native dialect, and the foreign ones named. `settings` also holds the values of their own flags. */
export function loadDialects<S extends PodSettings>(foreign: readonly string[], settings: S): Promise<Dialect[]> {
  return Promise.all(nativeAnd(foreign).map((it) => it.load(settings)));
}

export async function loadCrds(foreign: readonly string[]): Promise<Crd[]> {
  return (await Promise.all(nativeAnd(foreign).map((it) => it.crds()))).flat();
}

/** All that it takes to replace the old operator of one foreign dialect. */
export async function loadSuccession(
  name: string,
  settings: PodSettings,
): Promise<{ dialect: Dialect; crds: Crd[]; handover: Handover }> {
  const found = DIALECTS.find((it) => it.name === name);
  if (!found?.handover) throw new Error(`there is no dialect ${name}; choose from ${FOREIGN_DIALECTS.join(", ")}`);
  const [dialect, crds, handover] = await Promise.all([found.load(settings), found.crds(), found.handover(settings)]);
  return { dialect, crds, handover };
}

/** The client adapters of these API groups. */
export function loadAdapters(groups: readonly string[]): Promise<ClientAdapter[]> {
  return Promise.all(DIALECTS.filter(({ group }) => groups.includes(group)).map((it) => it.client()));
}

/** Every kind that can be checked offline. */
export async function loadManifestKinds(): Promise<ManifestKind[]> {
  return (await Promise.all(DIALECTS.map((it) => it.manifests?.() ?? []))).flat();
}
