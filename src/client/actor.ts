import type { Client } from "../kube/client/client.js";
import { hasStatus } from "../kube/errors.js";
import { type Instant, parseTime } from "../model/time.js";
import type { Cluster } from "./cluster.js";
import { UserError } from "./errors.js";

export const ANONYMOUS = "the cluster does not say who you are. Allow selfsubjectreviews";

interface SelfSubjectReview {
  readonly metadata?: { readonly creationTimestamp?: string };
  readonly status?: { readonly userInfo?: { readonly username?: string } };
}

export async function actorOf({ client, user }: Cluster): Promise<string | undefined> {
  return user ?? (await reviewSelf(client))?.status?.userInfo?.username;
}

/** The API server dates a review by the clock that will date a run. */
export async function serverTimeOf({ client }: Cluster): Promise<Instant> {
  const now = parseTime((await reviewSelf(client))?.metadata?.creationTimestamp);
  if (now === undefined) throw new UserError(ANONYMOUS);
  return now;
}

async function reviewSelf(client: Client): Promise<SelfSubjectReview | undefined> {
  try {
    return await client.request<SelfSubjectReview>({
      method: "POST",
      path: "/apis/authentication.k8s.io/v1/selfsubjectreviews",
      body: { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" },
    });
  } catch (error) {
    if (hasStatus(error, 403, 404)) return undefined;
    throw error;
  }
}
