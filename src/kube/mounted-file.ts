import { readFile } from "node:fs/promises";
import { messageOf } from "./errors.js";

/**
 * Gives a function that reads a mounted Secret's file afresh, so that a rotation needs no restart. A fault throws now;
 * later it is reported, once, and the last good content stays. `flag` names the file in messages.
 */
export async function followFile<T>(
  flag: string,
  path: string,
  parse: (bytes: Uint8Array) => Promise<T>,
  report: (fault: string) => void,
): Promise<() => Promise<T>> {
  const explain = (error: unknown): string => `${flag} ${path}: ${messageOf(error)}`;
  let last: { readonly bytes: Buffer; readonly parsed: Promise<T> } | undefined;
  const read = async (): Promise<T> => {
    const bytes = await readFile(path);
    if (!last?.bytes.equals(bytes)) last = { bytes, parsed: parse(bytes) };
    return last.parsed;
  };
  let content: T = await read().catch((error: unknown) => Promise.reject(new Error(explain(error))));
  let reported: string | undefined;
  return async () => {
    try {
      content = await read();
      reported = undefined;
    } catch (error) {
      if (explain(error) !== reported) report(explain(error));
      reported = explain(error);
    }
    return content;
  };
}
