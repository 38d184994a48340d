/** Signing in and out. */
import type { JSX } from "preact";
import { SIGN_IN, withQuery } from "../server-link.js";
import { Empty } from "./blocks.js";

export function NotSignedIn(): JSX.Element {
  const signIn = (): void => location.assign(withQuery("/auth/login", { next: location.pathname + location.search }));
  return (
    <Empty title="This browser is not signed in">
      {SIGN_IN === "token" && (
        <p>
          Open the address that <code>errand ui</code> printed, in this tab or another. It has a new token each time it
          starts. A page left open here then carries on by itself.
        </p>
      )}
      {SIGN_IN === "none" && <p>This server lets in only programs. Ask an administrator to give it an OIDC issuer.</p>}
      {SIGN_IN === "oidc" && (
        <p>
          <button type="button" class="primary" onClick={signIn}>
            Sign in
          </button>
        </p>
      )}
    </Empty>
  );
}

export function SignOut({ user }: { user: string }): JSX.Element {
  const signOut = (): Promise<void> => fetch("/auth/logout", { method: "POST" }).then(() => location.assign("/"));
  return (
    <button type="button" class="sign-out" title={`Signed in as ${user}`} onClick={signOut}>
      Sign out
    </button>
  );
}
