import { explainError } from "../../client/errors.js";
import { hintFor } from "../manual/pages.js";
import { say } from "../terminal/print.js";

export const EXIT = { success: 0, runDidNotSucceed: 1, badInput: 2, interrupted: 130 } as const;

export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** Ends a command with the code that it gives, or with one line for what it throws. `topic` picks the page. */
export async function finish(command: string, work: Promise<number>, topic = command): Promise<void> {
  process.exitCode = await work.catch((error: unknown) => {
    say(`errand ${command}: ${explainError(error)}${hintFor(topic, error)}`);
    return EXIT.badInput;
  });
}
