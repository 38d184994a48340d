/** Makes a Kubernetes user of a person's claims. The names are those of the API server's `--oidc-*` flags. */
import { isRecord } from "../../model/json.js";
import { SENDER_PREFIX, senderOf } from "../../model/sender.js";
import { HttpError } from "../refusal.js";
import type { Identity } from "./reviews.js";

export type Claims = Readonly<Record<string, unknown>>;

export interface ClaimRules {
  readonly oidcIssuer: string;
  readonly oidcUsernameClaim: string;
  /** `-` for none. */
  readonly oidcUsernamePrefix?: string;
  readonly oidcGroupsClaim?: string;
  readonly oidcGroupsPrefix?: string;
  /** Tested before the prefix is added. */
  readonly oidcGroupsFilter?: RegExp;
  /** An address with no `email_verified` counts as verified. */
  readonly oidcAssumeEmailVerified?: boolean;
  /** A claim that is named more than once must have one of the values. */
  readonly oidcRequiredClaim?: readonly (readonly [name: string, value: string])[];
}

/** Such names have Kubernetes' own rights, so no identity provider may hand them out. */
const isReserved = (name: string): boolean => name.startsWith("system:");

export function identityOf(claims: Claims, rules: ClaimRules): Identity {
  const { oidcIssuer, oidcUsernameClaim: claim, oidcUsernamePrefix, oidcGroupsClaim, oidcGroupsPrefix = "" } = rules;
  checkRequired(claims, rules);
  const name = claims[claim];
  if (typeof name !== "string" || name === "") {
    throw new HttpError(403, `the provider sent no claim ${claim}. Check server.oidc.scopes and usernameClaim`);
  }
  if (claim === "email") checkVerified(claims, rules);
  const usualPrefix = claim === "email" ? "" : `${oidcIssuer}#`;
  const username = (oidcUsernamePrefix === "-" ? "" : oidcUsernamePrefix || usualPrefix) + name;
  if (isReserved(username)) throw new HttpError(403, 'a user name may not start with "system:"');
  if (senderOf(username) !== undefined) throw new HttpError(403, `a user name may not start with "${SENDER_PREFIX}"`);
  const groups = [oidcGroupsClaim ? claims[oidcGroupsClaim] : []]
    .flat()
    .filter((group) => typeof group === "string")
    .filter((group) => rules.oidcGroupsFilter?.test(group) ?? true)
    .map((group) => oidcGroupsPrefix + group)
    .filter((group) => !isReserved(group));
  return { username, groups: [...groups, "system:authenticated"] };
}

function checkRequired(claims: Claims, { oidcRequiredClaim: required = [] }: ClaimRules): void {
  for (const [name] of required) {
    const held = [claims[name] ?? []].flat().map(String);
    if (required.some(([other, value]) => other === name && held.includes(value))) continue;
    const why = overageOf(claims, name) ?? `your claim ${name} is not one that server.oidc.requiredClaims allows`;
    throw new HttpError(403, why);
  }
}

function checkVerified({ email_verified: verified }: Claims, { oidcAssumeEmailVerified }: ClaimRules): void {
  // Some providers send it as text.
  if (String(verified ?? oidcAssumeEmailVerified) === "true") return;
  if (verified !== undefined && verified !== null) throw new HttpError(403, "your email address is not verified");
  throw new HttpError(
    403,
    "the provider does not say that your email address is verified. Choose another server.oidc.usernameClaim, " +
      "or set server.oidc.assumeEmailVerified if people cannot choose their own address",
  );
}

/** Whether the ID token lacks a claim that the rules read, which the userinfo endpoint may have. */
export function needsUserinfo(claims: Claims, rules: ClaimRules): boolean {
  const { oidcUsernameClaim, oidcGroupsClaim, oidcRequiredClaim = [] } = rules;
  const verified = oidcUsernameClaim === "email" ? "email_verified" : undefined;
  return [oidcUsernameClaim, verified, oidcGroupsClaim, ...oidcRequiredClaim.map(([name]) => name)].some(
    (name) => name && claims[name] === undefined && !overageOf(claims, name),
  );
}

/** The ID token wins. `email_verified` is taken only along with the address that it speaks of. */
export function withUserinfo(claims: Claims, userinfo: Claims): Claims {
  const all = { ...userinfo, ...claims };
  const source = [claims, userinfo].find((it) => it.email === all.email && it.email_verified !== undefined);
  return { ...all, email_verified: source?.email_verified };
}

/** No refusal, since many providers leave the claim out for someone who is in no group. */
export function whyNoGroups(claims: Claims, { oidcGroupsClaim: claim }: ClaimRules): string | undefined {
  if (!claim || (claims[claim] ?? undefined) !== undefined) return undefined;
  return (
    overageOf(claims, claim) ??
    `the provider sent no claim ${claim}. If you are in a group, check server.oidc.scopes and groupsClaim, ` +
      "and that the provider gives this client the claim"
  );
}

/** Past 200 groups, Entra ID sends a pointer to Microsoft Graph in place of them. */
function overageOf({ _claim_names: elsewhere, hasgroups }: Claims, claim: string): string | undefined {
  if (!(isRecord(elsewhere) && claim in elsewhere) && !(claim === "groups" && hasgroups)) return undefined;
  return (
    `the provider left out the claim ${claim}, since you are in too many groups (overage). ` +
    "Have it send only the groups that are assigned to this application, or app roles"
  );
}
