import type { JSX } from "preact";
import { address } from "./address.js";
import { type Live, live } from "./live.js";
import { DefinitionPage } from "./pages/definition.js";
import { GraphPage } from "./pages/graph.js";
import { OverviewPage } from "./pages/overview.js";
import { RunPage } from "./pages/run.js";
import { RunsPage } from "./pages/runs.js";
import { Empty, Loading, Notice } from "./parts/blocks.js";
import { ThemeButton } from "./parts/theme.js";
import { exactly } from "./parts/time.js";

const TABS = [
  { label: "Errands", href: "/", section: "errands" },
  { label: "Runs", href: "/runs", section: "runs" },
  { label: "Graph", href: "/graph", section: "graph" },
];

export function Shell(): JSX.Element {
  const { pathname } = address.use();
  const state = live.use();
  const { scope, error, problem, staleSince } = state;
  const section = pathname.split("/")[1] || "errands";
  return (
    <>
      <a class="skip" href="#main">
        Skip to the content
      </a>
      <header class="top">
        <div class="bar">
          <a class="brand" href="/" aria-label="Errand">
            <img src="/icon.svg" alt="" width="22" height="22" />
            <span>Errand</span>
          </a>
          <nav aria-label="Sections">
            {TABS.map((tab) => (
              <a key={tab.href} href={tab.href} aria-current={tab.section === section ? "page" : undefined}>
                {tab.label}
              </a>
            ))}
          </nav>
          {scope && (
            <>
              <span class="scope clip">
                {scope.cluster} · {scope.namespace ?? "all namespaces"}
              </span>
              <span class={`pulse ${staleSince ? "bad" : "good"}`}>{staleSince ? "Stale" : "Live"}</span>
            </>
          )}
          <ThemeButton />
        </div>
        {staleSince && error?.status !== 401 && (
          <Notice tone="warn">
            Not live since {exactly(staleSince)}, so this may be out of date: {error?.message ?? problem}. Trying again.
          </Notice>
        )}
      </header>
      <main id="main" tabIndex={-1}>
        {pageFor(pathname, state)}
      </main>
    </>
  );
}

function pageFor(pathname: string, { scope, error }: Live): JSX.Element {
  if (error?.status === 401) {
    return (
      <Empty title="This browser is not signed in">
        <p>
          Open the address that <code>errand ui</code> printed, in this tab or another. It has a new token each time it
          starts. A page left open here then carries on by itself.
        </p>
      </Empty>
    );
  }
  if (!scope) return <Loading />;
  const [section, dialect, namespace, name, ...more] = pathname.split("/").filter(Boolean);
  if (!section) return <OverviewPage />;
  if (section === "graph" && !dialect) return <GraphPage />;
  if (section === "runs" && !dialect) return <RunsPage />;
  if (dialect && namespace && name && more.length === 0) {
    if (section === "errands") return <DefinitionPage key={pathname} at={{ dialect, namespace, name }} />;
    if (section === "runs") return <RunPage key={pathname} at={{ dialect, namespace, name }} />;
  }
  return (
    <Empty title="There is no such page">
      <a href="/">See all errands</a>
    </Empty>
  );
}
