import type { JSX } from "preact";
import { address } from "./address.js";
import { type Live, live } from "./live.js";
import { CalendarPage } from "./pages/calendar.js";
import { DefinitionPage } from "./pages/definition.js";
import { GraphPage } from "./pages/graph.js";
import { HistoryPage } from "./pages/history.js";
import { OverviewPage } from "./pages/overview.js";
import { PolicyPage } from "./pages/policy.js";
import { RunPage } from "./pages/run.js";
import { RunsPage } from "./pages/runs.js";
import { NotSignedIn, SignOut } from "./parts/account.js";
import { Empty, Loading, Notice } from "./parts/blocks.js";
import { ThemeButton } from "./parts/theme.js";
import { exactly } from "./parts/time.js";

const TABS = [
  { label: "Errands", href: "/", section: "errands" },
  { label: "Runs", href: "/runs", section: "runs" },
  { label: "History", href: "/history", section: "history" },
  { label: "Calendar", href: "/calendar", section: "calendar" },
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
            {TABS.filter((tab) => tab.section !== "history" || scope?.hasArchive).map((tab) => (
              <a key={tab.href} href={tab.href} aria-current={tab.section === section ? "page" : undefined}>
                {tab.label}
              </a>
            ))}
          </nav>
          {scope && (
            <>
              <span class="scope clip">
                {scope.user ?? `${scope.cluster} · ${scope.namespace ?? "all namespaces"}`}
              </span>
              <span class={`pulse ${staleSince ? "bad" : "good"}`}>{staleSince ? "Stale" : "Live"}</span>
            </>
          )}
          {scope?.user && <SignOut user={scope.user} />}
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
  if (error?.status === 401) return <NotSignedIn />;
  if (!scope) return <Loading />;
  const [section, dialect, namespace, name, ...more] = pathname.split("/").filter(Boolean);
  if (!section) return <OverviewPage />;
  if (section === "graph" && !dialect) return <GraphPage />;
  if (section === "runs" && !dialect) return <RunsPage />;
  if (section === "history" && !dialect) return <HistoryPage />;
  if (section === "calendar" && !dialect) return <CalendarPage />;
  if (section === "policies" && dialect && !namespace) return <PolicyPage name={dialect} />;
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
