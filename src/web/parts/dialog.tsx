import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { asCallError, type CallError } from "../server-link.js";
import { Failure } from "./blocks.js";

interface Props {
  readonly title: string;
  readonly verb: string;
  readonly danger?: boolean;
  readonly children: ComponentChildren;
  act(): Promise<unknown>;
  onClose(): void;
}

/** Asks before an action. It sends one request at a time, and keeps what was typed if that is refused. */
export function ActionDialog({ title, verb, danger, children, act, onClose }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const sending = useRef(false);
  const [{ busy, error }, setProgress] = useState<{ busy?: boolean; error?: CallError }>({});
  useLayoutEffect(() => {
    dialog.current?.showModal();
    // Left alone, the browser would focus the part that scrolls.
    dialog.current?.querySelector<HTMLElement>("input, select, textarea, button")?.focus();
  }, []);
  const close = (): void => dialog.current?.close();

  const submit = (event: Event): void => {
    event.preventDefault();
    if (sending.current) return;
    sending.current = true;
    setProgress({ busy: true });
    act().then(close, (thrown: unknown) => {
      sending.current = false;
      setProgress({ error: asCallError(thrown) });
    });
  };
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose} onCancel={(event) => busy && event.preventDefault()}>
      <form onSubmit={submit}>
        <h2>{title}</h2>
        <div class="fields">{children}</div>
        <Failure error={error} />
        <footer class="tools">
          <button type="button" disabled={busy} onClick={close}>
            Close
          </button>
          <button type="submit" class={danger ? "danger" : "primary"} aria-disabled={busy}>
            {verb}
          </button>
        </footer>
      </form>
    </dialog>
  );
}
