import { hasStatus, messageOf, NetworkError } from "../kube/errors.js";
import type { Result } from "../model/result.js";

/** What was asked for cannot be done as asked. The message has the cure. */
export class UserError extends Error {}

export class NotFound extends UserError {
  /** `meant` is a name that exists and is spelt much alike. */
  constructor(
    message: string,
    readonly meant?: string,
  ) {
    super(message);
  }
}

/** Only a parameter's value is at fault, which a form can mend. */
export class InvalidParameter extends UserError {}

/** The request is at odds with what exists, such as a key that was used with other parameters. */
export class Conflict extends UserError {}

export class NotInstalled extends UserError {
  constructor() {
    super("Errand is not installed in this cluster. Check --context, or install it");
  }
}

/** The kubeconfig is missing or unusable. */
export class NoConnection extends UserError {}

export function present<T>(value: T | undefined, { name }: { readonly name: string }): T {
  if (value === undefined) throw new NotFound(`${name} has just been deleted`);
  return value;
}

export function orRefuse<T>(result: Result<T>): T {
  if (result.kind === "invalid") throw new (result.parameter ? InvalidParameter : UserError)(result.why.message);
  return result.value;
}

export const SERVER_IS_CUT_OFF = "the server cannot reach the cluster";

/** What went wrong, and what to do about it. A `user` of the server has no kubeconfig, and no flags to check. */
export function explainError(error: unknown, { user }: { readonly user?: string } = {}): string {
  const message = messageOf(error);
  if (user !== undefined) {
    if (error instanceof NetworkError) return `${SERVER_IS_CUT_OFF} (${message})`;
    return hasStatus(error, 401) ? "the cluster does not accept the server's credentials" : message;
  }
  if (error instanceof NetworkError) {
    return `cannot reach the cluster (${message}). Check that it is up, and --context or --kubeconfig`;
  }
  if (hasStatus(error, 401)) return "the cluster does not accept your credentials. Log in again, or check --context";
  if (hasStatus(error, 403) && /cannot \w+ resource/.test(message)) {
    const narrower = message.includes("at the cluster scope") ? "Name a namespace with -n, or ask" : "Ask";
    return `${message}. ${narrower} an administrator for a role that allows it`;
  }
  return message;
}
