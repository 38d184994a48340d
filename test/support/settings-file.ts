import { mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { afterAll } from "vitest";
import type { Json } from "./cluster.js";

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
