/** The pieces that every page is made of. */

import type { ComponentChildren, JSX } from "preact";
import type { ConfigName } from "../../client/types.js";
import { sentence } from "../../client/words.js";
import type { Loaded } from "../load.js";
import type { CallError } from "../server-link.js";
import { Icon } from "./icon.js";
import type { Tone } from "./status.js";

const TITLES: Readonly<Record<CallError["kind"], string>> = {
  signedOut: "Your session has ended",
  refused: "Access is missing",
  absent: "Not found",
  unavailable: "This cannot be read just now",
  invalid: "This cannot be shown",
};

interface Titled {
  readonly title: string;
  readonly children?: ComponentChildren;
}

export function Card({ title, tools, children }: Titled & { tools?: ComponentChildren }): JSX.Element {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {tools}
      </header>
      {children}
    </section>
  );
}

export function Heading(props: Titled & { trail: ComponentChildren; badge: ComponentChildren }): JSX.Element {
  return (
    <div class="heading">
      <div>
        <p class="trail">{props.trail}</p>
        <h1>
          <span>{props.title}</span> {props.badge}
        </h1>
      </div>
      <div class="tools">{props.children}</div>
    </div>
  );
}

/** `level` is 1 where it stands for the whole page. */
export function Empty({ title, level = 2, children }: Titled & { level?: 1 | 2 }): JSX.Element {
  return (
    <div class="empty">
      {level === 1 ? <h1>{title}</h1> : <h2>{title}</h2>}
      {children}
    </div>
  );
}

export function Notice({ tone, children }: { tone: Tone; children: ComponentChildren }): JSX.Element {
  return (
    <p class={`notice ${tone}`} role={tone === "plain" ? "status" : "alert"}>
      {tone !== "plain" && <Icon name="warning" />}
      <span>{children}</span>
    </p>
  );
}

export function Failure({ error, children }: { error?: CallError; children?: ComponentChildren }): JSX.Element | null {
  if (!error) return null;
  return (
    <Notice tone="bad">
      {inWords(error)} {children}
    </Notice>
  );
}

/** Stands in for data that cannot be shown, and says which of the reasons it is. */
export function NoData({ of, level }: { of: Loaded<unknown>; level?: 1 | 2 }): JSX.Element {
  if (!("error" in of)) return <p class="empty loading">Loading…</p>;
  const { error } = of;
  return (
    <Empty level={level} title={TITLES[error.kind]}>
      <p>
        {inWords(error)} {error.kind === "unavailable" && "Trying again."}
      </p>
      {level === 1 && <a href="/">See all errands</a>}
    </Empty>
  );
}

export function WithData<T>({ of, children }: { of: Loaded<T>; children(value: T): JSX.Element }): JSX.Element {
  if (of.value === undefined) return <NoData of={of} />;
  return (
    <div class="data-part" aria-busy={of.state === "live" && of.isOutdated === true}>
      {children(of.value)}
    </div>
  );
}

function inWords({ message }: CallError): string {
  return sentence(message.replace(/^[a-z]+ /, (word) => word.charAt(0).toUpperCase() + word.slice(1)));
}

/** Left out when it has no value. */
export function Fact({ title, children }: Titled): JSX.Element | null {
  if (!children) return null;
  return (
    <div class="fact">
      <dt>{title}</dt>
      <dd>{children}</dd>
    </div>
  );
}

export function Config({ of, note }: { of: ConfigName; note: string }): JSX.Element {
  return (
    <li class="config">
      <Icon name={of.kind === "Secret" ? "lock" : "file"} />
      <div>
        <b>{of.name}</b> <span class="soft">{of.kind}</span>
        {note && <p class="soft">{note}</p>}
      </div>
    </li>
  );
}
