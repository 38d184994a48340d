/** Like `Promise.all`, but leaves nothing under way when it fails, so that reconciles of one object never overlap. */
export async function settleAll<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
