/** The pieces that every page is made of. */
import type { ComponentChildren, JSX } from "preact";
import type { ConfigName } from "../../client/types.js";
import { sentence } from "../../client/words.js";
import type { CallError } from "../server-link.js";
import { Icon } from "./icon.js";
import type { Tone } from "./status.js";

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

export function Empty({ title, children }: Titled): JSX.Element {
  return (
    <div class="empty">
      <h2>{title}</h2>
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

export function Failure({ error }: { error: CallError | undefined }): JSX.Element | null {
  return error ? <Notice tone="bad">{inWords(error)}</Notice> : null;
}

/** Stands in for a page until it has something to show. */
export function Loading({ error }: { error?: CallError }): JSX.Element {
  if (!error) return <p class="empty loading">Loading…</p>;
  return (
    <Empty title={error.status === 404 ? "Not found" : "This cannot be shown"}>
      <p>{inWords(error)}</p>
      <a href="/">See all errands</a>
    </Empty>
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
