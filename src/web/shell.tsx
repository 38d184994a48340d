import type { JSX } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import type { RunSummary } from "../client/types.js";
import { SECOND } from "../model/time.js";
import { address } from "./address.js";
import { type Live, live } from "./live.js";
import { afterError, LOADING, type Loaded, outages, useData } from "./load.js";
import { ApprovalsPage } from "./pages/approvals.js";
import { CalendarPage } from "./pages/calendar.js";
import { DefinitionPage } from "./pages/definition.js";
import { GraphPage } from "./pages/graph.js";
import { HistoryPage } from "./pages/history.js";
import { OverviewPage } from "./pages/overview.js";
import { PolicyPage } from "./pages/policy.js";
import { RunPage } from "./pages/run.js";
import { RunsPage } from "./pages/runs.js";
import { SetPage, SetsPage, setOf } from "./pages/sets.js";
import { NotSignedIn, SignOut } from "./parts/account.js";
import { Empty, NoData, Notice } from "./parts/blocks.js";
import { dialog } from "./parts/dialog.js";
import { ThemeButton } from "./parts/theme.js";
import { exactly } from "./parts/time.js";
import { type Route, routeOf } from "./routes.js";
import { CallError } from "./server-link.js";

const TABS = [
  { label: "Errands", href: "/", section: "errands" },
  { label: "Runs", href: "/runs", section: "runs" },
  { label: "Approvals", href: "/approvals", section: "approvals" },
  { label: "History", href: "/history", section: "history" },
  { label: "Calendar", href: "/calendar", section: "calendar" },
  { label: "Graph", href: "/graph", section: "graph" },
  { label: "Sets", href: "/sets", section: "sets" },
];

export function Shell(): JSX.Element {
  const { pathname } = address.use();
  const state = live.use();
  const { scope, error, definitions } = state;
  const section = pathname.split("/")[1] || "errands";
  const isClosed = error?.kind === "signedOut" || scope?.refusal !== undefined;
  const outage = [state.outage, ...outages.use()].find(Boolean);
  const approvals = useData<RunSummary[]>(scope && !isClosed ? "/approvals" : undefined, {
    version: `${pathname} ${state.approvalsVersion}`,
    everyMs: 10 * SECOND,
  });
  const waiting = approvals.value?.length ?? 0;
  const hasMembers = useMemo(() => [...definitions.values()].some(setOf), [definitions]);
  const isOffered: Partial<Record<string, boolean>> = {
    history: scope?.hasArchive === true,
    sets: scope?.seesSets === true && hasMembers,
  };
  useEffect(() => dialog.set(undefined), [pathname]);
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
            {TABS.filter((tab) => isOffered[tab.section] ?? true).map((tab) => (
              <a key={tab.href} href={tab.href} aria-current={tab.section === section ? "page" : undefined}>
                {tab.label}
                {tab.section === "approvals" && waiting > 0 && <b class="count">{waiting}</b>}
              </a>
            ))}
          </nav>
          {scope && !isClosed && (
            <>
              <span class="scope clip">
                {scope.user ?? `${scope.cluster} · ${scope.namespace ?? "all namespaces"}`}
              </span>
              <span class={`pulse ${outage ? "bad" : "good"}`}>{outage ? "Stale" : "Live"}</span>
            </>
          )}
          {scope?.user && !isClosed && <SignOut user={scope.user} />}
          <ThemeButton />
        </div>
        {outage && scope && !isClosed && (
          <Notice tone="warn">
            Not live since {exactly(outage.since)}, so this may be out of date: {outage.message}. Trying again.
          </Notice>
        )}
      </header>
      <main id="main" tabIndex={-1}>
        {pageFor(pathname, state, approvals)}
      </main>
      {dialog.use()}
    </>
  );
}

function pageFor(pathname: string, { scope, error }: Live, approvals: Loaded<RunSummary[]>): JSX.Element {
  if (error?.kind === "signedOut") return <NotSignedIn wasSignedIn={scope !== undefined} />;
  const failure = scope ? scope.refusal && new CallError(403, scope.refusal) : error;
  if (!scope || failure) return <NoData of={failure ? afterError(LOADING, failure) : LOADING} level={1} />;
  const found = routeOf(pathname);
  const [first = "", namespace = "", name = ""] = found?.values ?? [];
  const at = { dialect: first, namespace, name };
  const pages: Record<Route, JSX.Element> = {
    "/": <OverviewPage />,
    "/errands/:dialect/:namespace/:name": <DefinitionPage key={pathname} at={at} />,
    "/runs": <RunsPage />,
    "/runs/:dialect/:namespace/:name": <RunPage key={pathname} at={at} />,
    "/approvals": <ApprovalsPage data={approvals} />,
    "/history": <HistoryPage />,
    "/calendar": <CalendarPage />,
    "/policies/:name": <PolicyPage key={pathname} name={first} />,
    "/graph": <GraphPage />,
    "/sets": <SetsPage />,
    "/sets/:name": <SetPage key={pathname} name={first} />,
  };
  if (found) return pages[found.route];
  return (
    <Empty level={1} title="There is no such page">
      <a href="/">See all errands</a>
    </Empty>
  );
}
