/** What lists share: controls that keep their value in the address, and the words for none. */

import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { setQuery, useQuery } from "../address.js";
import { type Live, live } from "../live.js";
import { Empty } from "./blocks.js";
import { Icon } from "./icon.js";

export function Search({ label }: { label: string }): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (event.key !== "/" || (event.target instanceof Element && event.target.closest("input, dialog"))) return;
      event.preventDefault();
      input.current?.select();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  return (
    <label class="search">
      <Icon name="search" />
      <input
        ref={input}
        type="search"
        aria-label={label}
        placeholder={label}
        value={useQuery().q ?? ""}
        onInput={({ currentTarget }) => setQuery({ q: currentTarget.value })}
      />
      <kbd>/</kbd>
    </label>
  );
}

/** Left out when there is nothing to choose. */
export function Choose({ name, among }: { name: string; among: readonly string[] }): JSX.Element | null {
  const chosen = useQuery()[name] ?? "";
  const options = [...new Set([...among, chosen])].filter(Boolean).sort();
  if (options.length < 2 && !chosen) return null;
  return (
    <select aria-label={name} value={chosen} onChange={(event) => setQuery({ [name]: event.currentTarget.value })}>
      <option value="">All {name}s</option>
      {options.map((option) => (
        <option key={option}>{option}</option>
      ))}
    </select>
  );
}

/** An empty list. Unless the reader may get every errand, that says nothing of whether there are any. */
export function NothingToShow({ what, children }: { what: string; children?: ComponentChildren }): JSX.Element {
  const { scope, definitions } = live.use();
  if (scope?.seesAll)
    return <Empty title={`No ${what}${scope.namespace ? ` in ${scope.namespace}` : ""} yet`}>{children}</Empty>;
  return (
    <Empty title={`No ${what} that you may see`}>
      {definitions.size > 0 ? (
        children
      ) : (
        <p>If there are any, your access is missing. Ask an administrator for the verb get on them.</p>
      )}
    </Empty>
  );
}

/** Their access may be missing: they see no errand, and may not get all. */
export function seesNothing({ scope, definitions }: Live): boolean {
  return !scope?.seesAll && definitions.size === 0;
}
