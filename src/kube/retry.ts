import type { Api } from "./api.js";
import { hasStatus } from "./errors.js";
import type { KubeObject, Resource } from "./objects.js";

const MAX_TRIES = 5;

/** For a command, which has no work queue: repeats a guarded write on the latest version, until that is undefined. */
export async function retryOnConflict<T>(
  first: T,
  reread: () => Promise<T | undefined>,
  write: (latest: T) => Promise<unknown>,
): Promise<void> {
  let latest: T | undefined = first;
  for (let tries = 1; latest !== undefined; tries++) {
    try {
      await write(latest);
      return;
    } catch (error) {
      if (!hasStatus(error, 404, 409) || tries === MAX_TRIES) throw error;
      latest = await reread();
    }
  }
}

/** Undefined if the object is gone, even if another has its name. */
export async function latestOf<T extends KubeObject>(
  client: Pick<Api, "get">,
  resource: Resource<T>,
  { metadata }: T,
): Promise<T | undefined> {
  const latest = await client.get(resource, metadata);
  return latest?.metadata.uid === metadata.uid ? latest : undefined;
}
