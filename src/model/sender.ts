/** A sender of webhooks is the Kubernetes user `errand:sender:NAME`. Its runs' keys begin with that name too. */
export const SENDER_PREFIX = "errand:sender:";

/** The name of the sender that a user stands for, if it is one. */
export function senderOf(user: string | undefined): string | undefined {
  return user?.startsWith(SENDER_PREFIX) ? user.slice(SENDER_PREFIX.length) : undefined;
}
