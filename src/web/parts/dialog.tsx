import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { cell } from "../cell.js";
import type { Loaded } from "../load.js";
import { asCallError, type CallError, SIGN_IN } from "../server-link.js";
import { Failure } from "./blocks.js";
import { Icon, type IconName } from "./icon.js";

/** The shell draws it, so what was typed outlasts whatever happens to the page behind it. */
export const dialog = cell<JSX.Element | undefined>(undefined);

interface ButtonProps {
  readonly icon: IconName;
  readonly label: string;
  readonly primary?: boolean;
  readonly opens: JSX.Element;
}

export function DialogButton({ icon, label, primary, opens }: ButtonProps): JSX.Element {
  return (
    <button type="button" class={primary ? "primary" : undefined} onClick={() => dialog.set(opens)}>
      <Icon name={icon} /> {label}
    </button>
  );
}

interface Props {
  readonly title: string;
  readonly verb: string;
  readonly danger?: boolean;
  /** What must be shown before the action can be taken. */
  readonly needs?: Loaded<unknown>;
  readonly children: ComponentChildren;
  act(): Promise<unknown>;
}

/** Asks before an action. It sends one request at a time, and keeps what was typed if that is refused. */
export function ActionDialog({ title, verb, danger, needs, children, act }: Props): JSX.Element {
  const element = useRef<HTMLDialogElement>(null);
  const sending = useRef(false);
  const [{ busy, error: refusal }, setProgress] = useState<{ busy?: boolean; error?: CallError }>({});
  const isReady = !needs || needs.value !== undefined;
  const error = needs && "error" in needs ? needs.error : refusal;
  useLayoutEffect(() => {
    if (!element.current?.open) element.current?.showModal();
    // Left alone, the browser would focus the part that scrolls.
    element.current?.querySelector<HTMLElement>(":is(input, select, textarea, button):enabled")?.focus();
  }, [isReady]);
  const close = (): void => element.current?.close();

  const submit = (event: Event): void => {
    event.preventDefault();
    if (sending.current || !isReady) return;
    sending.current = true;
    setProgress({ busy: true });
    act().then(close, (thrown: unknown) => {
      sending.current = false;
      setProgress({ error: asCallError(thrown) });
    });
  };
  return (
    <dialog
      ref={element}
      aria-label={title}
      onClose={() => dialog.set(undefined)}
      onCancel={(event) => busy && event.preventDefault()}
    >
      <form onSubmit={submit}>
        <h2>{title}</h2>
        {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls it */}
        <div class="fields" tabIndex={0}>
          {isReady ? children : !error && <p class="soft loading">Loading…</p>}
        </div>
        <Failure error={error}>
          {error?.kind === "signedOut" && SIGN_IN === "oidc" && (
            <>
              <a href="/auth/login" target="_blank" rel="noopener">
                Sign in again in a new tab
              </a>
              , and then go on here.
            </>
          )}
        </Failure>
        <footer class="tools">
          <button type="button" disabled={busy} onClick={close}>
            Close
          </button>
          <button type="submit" class={danger ? "danger" : "primary"} disabled={!isReady} aria-disabled={busy}>
            {verb}
          </button>
        </footer>
      </form>
    </dialog>
  );
}
