import type { Client } from "../kube/client/client.js";
import { hasStatus } from "../kube/errors.js";
import type { Cluster } from "./cluster.js";

export async function actorOf({ client, user }: Cluster): Promise<string | undefined> {
  return user ?? whoAmI(client);
}

async function whoAmI(client: Client): Promise<string | undefined> {
  try {
    const review = await client.request<{ status?: { userInfo?: { username?: string } } }>({
      method: "POST",
      path: "/apis/authentication.k8s.io/v1/selfsubjectreviews",
      body: { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" },
    });
    return review.status?.userInfo?.username;
  } catch (error) {
    if (hasStatus(error, 403, 404)) return undefined;
    throw error;
  }
}
