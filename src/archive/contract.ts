/** What the server needs of the archive without loading the database's driver. */
import type { RunObject } from "../controllers/archive.js";

/** What a run is stored under. An object that holds its runs in its status has one UID for all of them. */
export function uidOf({ object: { metadata }, run }: RunObject): string {
  return metadata.name === run.name ? metadata.uid : `${metadata.uid}/${run.name}`;
}

/** The UID in the API. It stands in for a name, which cannot have a slash. */
export function shownUid(stored: string): string {
  return stored.replace("/", ".");
}

export function storedUid(shown: string): string {
  return shown.replace(".", "/");
}

export class ArchiveUnavailable extends Error {
  /** `detail` can name hosts and accounts, so it is for the log alone. */
  constructor(readonly detail: string) {
    super("the archive cannot be read just now. The server's log says why");
  }
}
