/** The address holds all that a page shows, filters included, so that any view can be shared. */
import { useEffect } from "preact/hooks";
import type { Ref } from "../client/types.js";
import { cell } from "./cell.js";
import { takeToken } from "./server-link.js";

export const address = cell(new URL(location.href));

export function followLinks(): void {
  const arrive = (): void => {
    takeToken();
    address.set(new URL(location.href));
  };
  arrive();
  addEventListener("popstate", arrive);
  addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a") : null;
    const modified = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
    if (!link || modified || link.origin !== location.origin || link.hash || link.target) return;
    event.preventDefault();
    navigate(link.href);
  });
}

export function navigate(href: string): void {
  history.pushState(null, "", href);
  address.set(new URL(location.href));
  scrollTo(0, 0);
  document.querySelector("main")?.focus({ preventScroll: true });
}

/** An empty value removes its key. */
export function setQuery(changes: Record<string, string>): void {
  const url = new URL(location.href);
  // A page of one search is no page of another.
  url.searchParams.delete("after");
  for (const [key, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(key, value);
    else url.searchParams.delete(key);
  }
  history.replaceState(null, "", url);
  address.set(url);
}

export function useQuery(): Record<string, string | undefined> {
  return Object.fromEntries(address.use().searchParams);
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Errand`;
  }, [title]);
}

/** A page and its call to the server have the same path. Archived runs can share a name, so there it has the UID. */
export function pathOf(section: "errands" | "runs", { dialect, namespace, name, uid }: Ref & { uid?: string }): string {
  return `/${[section, dialect, namespace, uid ?? name].map(encodeURIComponent).join("/")}`;
}
