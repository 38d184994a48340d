import { mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { afterAll } from "vitest";
import type { Json } from "./cluster.js";
import { errand, shell } from "./manifests.js";
import type { Namespace } from "./namespace.js";

export interface SettingsFile {
  readonly path: string;
  /** Adds or replaces entries, in one step as the kubelet does. */
  set(entries: Json): void;
}

/** A file of channels or senders, for the length of the surrounding test file. */
export function settingsFile(first: Json = {}): SettingsFile {
  const folder = mkdtempSync(`${tmpdir()}/errand-settings-`);
  afterAll(() => rmSync(folder, { recursive: true }));
  const [path, all] = [`${folder}/settings.yaml`, {}];
  const set = (entries: Json): void => {
    writeFileSync(`${path}.new`, JSON.stringify(Object.assign(all, entries)));
    renameSync(`${path}.new`, path);
  };
  set(first);
  return { path, set };
}

/** The operator polls its channels. Until it has seen a new one, an errand that names it raises an alarm. */
export async function untilChannelIsKnown(ns: Namespace, channel: string): Promise<void> {
  const probe = `knows-${channel}`;
  await ns.apply(errand(probe, { notify: [{ channel, events: ["Started"] }], template: shell("true") }));
  await ns.untilCondition(probe, "Ready");
  await ns.delete("Errand", probe);
}
