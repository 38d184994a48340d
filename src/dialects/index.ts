import type { ClientAdapter } from "./contract/client-adapter.js";
import type { Dialect } from "./contract/dialect.js";
import type { Handover } from "./contract/handover.js";
import type { ManifestKind } from "./contract/manifest.js";
import type { DialectSettings } from "./settings.js";
import type { Crd } from "./shared/crd.js";

interface Entry {
  load(settings: DialectSettings): Promise<Dialect>;
  crds(): Promise<Crd[]>;
  handover?(settings: DialectSettings): Promise<Handover>;
}

// Imported on demand: a dialect that is switched off, and the schema library, cost no memory.
const registry: Readonly<Record<string, Entry>> = {
  errand: {
    load: async (settings) => (await import("./errand/dialect.js")).errandDialect(settings),
    crds: async () => (await import("./errand/schema/crds.js")).errandCrds(),
  },
  quarks: {
    load: async (settings) => (await import("./quarks/dialect.js")).quarksDialect(settings),
    crds: async () => (await import("./quarks/schema/crds.js")).quarksCrds(),
    handover: async () => (await import("./quarks/cli/handover.js")).quarksHandover,
  },
  keptn: {
    load: async (settings) => (await import("./keptn/dialect.js")).keptnDialect(settings),
    crds: async () => (await import("./keptn/schema/crds.js")).keptnCrds(),
    handover: async () => (await import("./keptn/cli/handover.js")).keptnHandover,
  },
  furiko: {
    load: async (settings) => (await import("./furiko/dialect.js")).furikoDialect(settings),
    crds: async () => (await import("./furiko/schema/crds.js")).furikoCrds(),
    handover: async (settings) => (await import("./furiko/cli/handover.js")).furikoHandover(settings),
  },
};

const NATIVE = "errand";

export const FOREIGN_DIALECTS: readonly string[] = Object.keys(registry).filter((name) => name !== NATIVE);

function entries(foreign: readonly string[]): Entry[] {
  return Object.entries(registry).flatMap(([name, entry]) => (name === NATIVE || foreign.includes(name) ? entry : []));
}

/** The native dialect, and the foreign ones named. */
export function loadDialects(foreign: readonly string[], settings: DialectSettings): Promise<Dialect[]> {
  return Promise.all(entries(foreign).map((entry) => entry.load(settings)));
}

export async function loadCrds(foreign: readonly string[]): Promise<Crd[]> {
  return (await Promise.all(entries(foreign).map((entry) => entry.crds()))).flat();
}

/** All that it takes to replace the old operator of one foreign dialect. */
export async function loadSuccession(
  name: string,
  settings: DialectSettings,
): Promise<{ dialect: Dialect; crds: Crd[]; handover: Handover }> {
  const entry = registry[name];
  if (!entry?.handover) throw new Error(`there is no dialect ${name}; choose from ${FOREIGN_DIALECTS.join(", ")}`);
  const [dialect, crds, handover] = await Promise.all([entry.load(settings), entry.crds(), entry.handover(settings)]);
  return { dialect, crds, handover };
}

/** For the command line and the dashboard, by API group. */
const adapters: Readonly<Record<string, () => Promise<ClientAdapter>>> = {
  "errand.dev": async () => (await import("./errand/cli/adapter.js")).errandAdapter,
  "quarks.cloudfoundry.org": async () => (await import("./quarks/cli/adapter.js")).quarksAdapter,
  "lifecycle.keptn.sh": async () => (await import("./keptn/cli/adapter.js")).keptnAdapter,
  "execution.furiko.io": async () => (await import("./furiko/cli/adapter.js")).furikoAdapter,
};

/** Those of these API groups, the native one first. */
export function loadAdapters(groups: readonly string[]): Promise<ClientAdapter[]> {
  return Promise.all(Object.entries(adapters).flatMap(([group, load]) => (groups.includes(group) ? load() : [])));
}

/** Every kind that can be checked offline, the native ones first. */
export async function loadManifestKinds(): Promise<ManifestKind[]> {
  return [
    ...(await import("./errand/cli/manifests.js")).errandKinds,
    ...(await import("./quarks/cli/manifests.js")).quarksKinds,
    ...(await import("./keptn/cli/manifests.js")).keptnKinds,
    ...(await import("./furiko/cli/manifests.js")).furikoKinds,
  ];
}
