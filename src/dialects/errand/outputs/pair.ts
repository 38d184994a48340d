/** What the readers of JSON and .env outputs share. Their text has "\n" for every line end. */

export interface Pair {
  readonly key: string;
  readonly value: string;
  /** Where the key starts in the text. */
  readonly offset: number;
  /** Why the value may not be what its writer meant, and the cure. It is never built from the text. */
  readonly doubt?: string;
}

/** Ends a reading. The message gives the cure and is never built from the text. */
export class Malformed extends Error {
  readonly offset: number;

  constructor(offset: number, message: string) {
    super(message);
    this.offset = offset;
  }
}

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split("\n").length;
}
