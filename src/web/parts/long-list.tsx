import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { keyOf, type Ref } from "../../client/types.js";

const ROW_PX = 54;
/** Rows beyond the screen, so that Tab and the arrow keys always have a next one. */
const SPARE_ROWS = 12;

interface Props<T extends Ref> {
  readonly label: string;
  readonly items: readonly T[];
  /** It needs one link of class `name`, which the arrow keys move between. */
  row(item: T): JSX.Element;
}

/** Scrolls with the page, and draws only the rows near the screen. */
export function LongList<T extends Ref & { uid?: string }>({ label, items, row }: Props<T>): JSX.Element {
  const list = useRef<HTMLUListElement>(null);
  const [scrolled, setScrolled] = useState(0);
  const [screenful, setScreenful] = useState(0);
  useLayoutEffect(() => {
    const measure = (): void => {
      setScrolled(Math.floor(-(list.current?.getBoundingClientRect().top ?? 0) / ROW_PX));
      setScreenful(Math.ceil(innerHeight / ROW_PX));
    };
    measure();
    const gone = new AbortController();
    for (const type of ["scroll", "resize"]) addEventListener(type, measure, { signal: gone.signal });
    addEventListener("keydown", (event) => moveFocus(event, list.current), { signal: gone.signal });
    return () => gone.abort();
  }, []);

  const first = Math.max(0, scrolled - SPARE_ROWS);
  return (
    <ul ref={list} class="long-list" aria-label={label} style={{ height: `${items.length * ROW_PX}px` }}>
      {items.slice(first, first + screenful + 2 * SPARE_ROWS).map((item, offset) => (
        <li
          key={item.uid ?? keyOf(item)}
          aria-setsize={items.length}
          aria-posinset={first + offset + 1}
          style={{ top: `${(first + offset) * ROW_PX}px`, height: `${ROW_PX}px` }}
        >
          {row(item)}
        </li>
      ))}
    </ul>
  );
}

function moveFocus(event: KeyboardEvent, list: HTMLElement | null): void {
  const { key, target } = event;
  if (!list || !(target instanceof Element) || (key !== "ArrowDown" && key !== "ArrowUp")) return;
  const row = target.closest(".long-list > li");
  const fromSearch = key === "ArrowDown" && target.matches("[type=search]") ? list.firstElementChild : null;
  const next = row ? (key === "ArrowDown" ? row.nextElementSibling : row.previousElementSibling) : fromSearch;
  if (!next) return;
  event.preventDefault();
  next.querySelector<HTMLElement>("a.name")?.focus();
}
