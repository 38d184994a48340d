/** What the readers of JSON and .env outputs share. Their text has "\n" for every line end. */

export interface Pair {
  readonly key: string;
  readonly value: string;
  /** Where the key starts in the text. */
  readonly offset: number;
  readonly doubt?: Doubt;
}

/** Why a value may not be what its writer meant. */
export interface Doubt {
  /** With the cure. It is never built from the text. */
  readonly message: string;
  readonly isCertain: boolean;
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
