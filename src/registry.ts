/** The list of dialects. Each loads on demand: one that is switched off, and the schema library, cost no memory. */

import type { Crd } from "./api/crd.js";
import type { ClientAdapter } from "./dialects/contract/client-adapter.js";
import type { DialectDescriptor } from "./dialects/contract/descriptor.js";
import type { Dialect } from "./dialects/contract/dialect.js";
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

/** The client adapters of these API groups. */
export function loadAdapters(groups: readonly string[]): Promise<ClientAdapter[]> {
  return Promise.all(DIALECTS.filter(({ group }) => groups.includes(group)).map((it) => it.client()));
}
