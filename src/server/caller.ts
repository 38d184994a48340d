import type { Resource } from "../kube/objects.js";

export type Verb = "get" | "list" | "start" | "cancel" | "approve" | "override" | "logs";

/** Without a name it stands for all in the namespace, and without a namespace for all in the cluster. */
export interface ResourceAttributes {
  readonly resource: Resource;
  readonly namespace?: string;
  readonly name?: string;
}

/** Whom a request is answered for. */
export interface Caller {
  /** Absent for the owner. */
  readonly name?: string;
  may(verb: Verb, target: ResourceAttributes): Promise<boolean>;
  /** For a stream, which can outlast the token or the session that opened it. */
  isStillSignedIn(): Promise<boolean>;
}

/** Whoever runs `errand ui`. It acts with their own credentials, so the cluster refuses what it must. */
export const OWNER: Caller = { may: async () => true, isStillSignedIn: async () => true };

export type WithCaller = { Variables: { caller: Caller } };
