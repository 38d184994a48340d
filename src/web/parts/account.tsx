/** Signing in and out. */
import type { JSX } from "preact";
import { CallError, SIGN_IN, withQuery } from "../server-link.js";
import { Empty } from "./blocks.js";
import { ActionDialog, dialog } from "./dialog.js";

export function NotSignedIn({ wasSignedIn }: { wasSignedIn: boolean }): JSX.Element {
  const signIn = (): void => location.assign(withQuery("/auth/login", { next: location.pathname + location.search }));
  return (
    <Empty level={1} title={wasSignedIn ? "Your session has ended" : "This browser is not signed in"}>
      {(SIGN_IN === "ui" || SIGN_IN === "dev") && (
        <p>
          Open the address that <code>errand {SIGN_IN}</code> printed last, in this tab or another. A page left open
          here then carries on by itself.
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
  const askAgain = (): void =>
    dialog.set(
      <ActionDialog title="You are still signed in" verb="Try again" act={signOut}>
        The server did not confirm that your session has ended.
      </ActionDialog>,
    );
  return (
    <button type="button" class="sign-out" title={`Signed in as ${user}`} onClick={() => signOut().catch(askAgain)}>
      Sign out
    </button>
  );
}

async function signOut(): Promise<void> {
  const { ok, status } = await fetch("/auth/logout", { method: "POST", signal: AbortSignal.timeout(8000) });
  if (!ok) throw new CallError(status, "the server could not end your session");
  location.assign("/");
}
