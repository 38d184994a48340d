/** Apart from the rest, so that telling this error does not load the database's driver. */
export class ArchiveUnavailable extends Error {
  /** `detail` can name hosts and accounts, so it is for the log alone. */
  constructor(readonly detail: string) {
    super("the archive cannot be read just now. The server's log says why");
  }
}
