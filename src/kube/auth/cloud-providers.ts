/** The auth-providers other than `oidc`, such as `gcp` and `azure`, which the official client knows. */
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import type { User } from "./kubeconfig.js";

export async function providerToken(authProvider: User["auth-provider"]): Promise<string | undefined> {
  const name = "selected";
  const config = new KubeConfig();
  config.loadFromOptions({
    clusters: [],
    users: [{ name, authProvider }],
    contexts: [{ name, user: name }],
    currentContext: name,
  });
  const headers: Record<string, string> = {};
  await config.applyToHTTPSOptions({ headers });
  return headers.Authorization?.replace(/^Bearer /, "");
}
