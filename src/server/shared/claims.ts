/** Makes a Kubernetes user of an ID token, by the rules of the API server's `--oidc-*` flags. */
import { Refusal } from "../refusal.js";
import type { Identity } from "./reviews.js";

export interface ClaimRules {
  readonly oidcIssuer: string;
  readonly oidcUsernameClaim: string;
  /** `-` for none. */
  readonly oidcUsernamePrefix?: string;
  readonly oidcGroupsClaim?: string;
  readonly oidcGroupsPrefix?: string;
}

/** Such names have Kubernetes' own rights, so no identity provider may hand them out. */
const isReserved = (name: string): boolean => name.startsWith("system:");

export function identityOf(claims: Readonly<Record<string, unknown>>, rules: ClaimRules): Identity {
  const { oidcIssuer, oidcUsernameClaim: claim, oidcUsernamePrefix, oidcGroupsClaim, oidcGroupsPrefix = "" } = rules;
  const name = claims[claim];
  if (typeof name !== "string" || name === "") {
    throw new Refusal(403, `your ID token has no claim ${claim}. Check the server's scopes and its username claim`);
  }
  if (claim === "email" && (claims.email_verified ?? true) !== true) {
    throw new Refusal(403, "your email address is not verified");
  }
  const usualPrefix = claim === "email" ? "" : `${oidcIssuer}#`;
  const username = (oidcUsernamePrefix === "-" ? "" : oidcUsernamePrefix || usualPrefix) + name;
  if (isReserved(username)) throw new Refusal(403, 'a user name may not start with "system:"');
  const groups = [oidcGroupsClaim ? claims[oidcGroupsClaim] : []]
    .flat()
    .flatMap((group) => (typeof group === "string" ? oidcGroupsPrefix + group : []))
    .filter((group) => !isReserved(group));
  return { username, groups: [...groups, "system:authenticated"] };
}
