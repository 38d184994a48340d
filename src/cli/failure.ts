import { explainError } from "../client/errors.js";
import { say } from "./terminal.js";

export const EXIT = { success: 0, runDidNotSucceed: 1, badInput: 2, interrupted: 130 } as const;

export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** Ends a command with the code that it gives, or with one line for what it throws. */
export async function finish(command: string, work: Promise<ExitCode>): Promise<void> {
  process.exitCode = await work.catch((error: unknown) => {
    say(`errand ${command}: ${explainError(error)}`);
    return EXIT.badInput;
  });
}
