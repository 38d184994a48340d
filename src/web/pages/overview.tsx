import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { DefinitionSummary, State, Triggers } from "../../client/types.js";
import { gist, series } from "../../client/words.js";
import { pathOf, setQuery, useQuery, useTitle } from "../address.js";
import { alsoIn, isIn, matching, ordered, triggersInWords } from "../filter.js";
import { live } from "../live.js";
import { Empty, Notice } from "../parts/blocks.js";
import { Choose, NothingToShow, Search } from "../parts/filters.js";
import { Icon } from "../parts/icon.js";
import { LongList } from "../parts/long-list.js";
import { Badge, LOOKS, Strip } from "../parts/status.js";
import { Took, When } from "../parts/time.js";
import { IS_LOCAL } from "../server-link.js";

const STATES: readonly State[] = [
  "Stalled",
  "Failed",
  "Overdue",
  "Running",
  "Waiting",
  "Succeeded",
  "Suspended",
  "Idle",
];

const EXAMPLE = `kubectl apply -f - <<EOF
apiVersion: errand.dev/v1
kind: Errand
metadata: {name: hello}
spec:
  triggers: {once: {}}
  script:
    runtime: shell
    source: echo hello
EOF`;

export function OverviewPage(): JSX.Element {
  useTitle("Errands");
  const { definitions, scope } = live.use();
  const query = useQuery();
  const all = useMemo(() => ordered(definitions.values()), [definitions]);
  const found = useMemo(() => matching(all, query), [all, query.q, query.namespace, query.kind]);
  const { state } = query;
  const shown = state ? found.filter((it) => isIn(it, state)) : found;
  const only = scope?.namespace;
  const forbidden = scope && scope.forbidden.length > 0 && (
    <Notice tone="plain">You may not list {series(scope.forbidden, "or")} objects, so they are left out.</Notice>
  );
  if (all.length === 0) {
    return (
      <>
        <h1 class="unseen">Errands</h1>
        {forbidden}
        <NothingToShow what="errands">
          {IS_LOCAL && <p>Make one, and it appears here at once:</p>}
          {IS_LOCAL && <pre>{only ? EXAMPLE.replace("apply", `apply -n ${only}`) : EXAMPLE}</pre>}
          {only && (
            <p>
              To see every namespace, start with <code>errand ui -A</code>.
            </p>
          )}
        </NothingToShow>
      </>
    );
  }
  return (
    <>
      <h1 class="unseen">Errands</h1>
      {forbidden}
      <div class="tools">
        <Search label="Search errands" />
        <Choose name="namespace" among={all.map(({ namespace }) => namespace)} />
        <Choose name="kind" among={all.map(({ kind }) => kind)} />
      </div>
      <StateChips among={found} chosen={query.state} />
      <div class="card">
        <div class="row errand-row columns" aria-hidden="true">
          <span>State</span>
          <span>Errand</span>
          <span>Recent runs</span>
          <span>Last run</span>
          <span>Next run</span>
        </div>
        <LongList label="Errands" items={shown} row={(it) => <Row of={it} qualified={!only} />} />
        {shown.length === 0 && (
          <Empty title="No errand matches">
            <a href="/">Clear the filters</a>
          </Empty>
        )}
      </div>
    </>
  );
}

function StateChips({ among, chosen }: { among: readonly DefinitionSummary[]; chosen?: string }): JSX.Element {
  const chip = (state: State): JSX.Element | false => {
    const { length } = among.filter((it) => isIn(it, state));
    const { tone, icon } = LOOKS[state];
    const pressed = state === chosen;
    const toggle = (): void => setQuery({ state: pressed ? "" : state });
    return (
      (length > 0 || pressed) && (
        <button key={state} type="button" class={tone} aria-pressed={pressed} onClick={toggle}>
          <Icon name={icon} />
          {state} <b>{length.toLocaleString()}</b>
        </button>
      )
    );
  };
  return (
    <div class="chips">
      <button type="button" aria-pressed={!chosen} onClick={() => setQuery({ state: "" })}>
        All <b>{among.length.toLocaleString()}</b>
      </button>
      {STATES.map(chip)}
    </div>
  );
}

function Row({ of, qualified }: { of: DefinitionSummary; qualified: boolean }): JSX.Element {
  const { namespace, name, kind, state, message, warning, lastRun, nextScheduleTime, suspended, triggers } = of;
  const lastTime = lastRun?.startTime ?? lastRun?.finishTime;
  return (
    <div class="row errand-row">
      <Badge status={state} />
      <div class="subject">
        <a class="name clip" href={pathOf("errands", of)}>
          {qualified && <span class="soft">{namespace} / </span>}
          {name}
          {kind !== "Errand" && <span class="tag">{kind}</span>}
        </a>
        <p class="soft clip">
          {alsoIn(of).map((also) => (
            <b key={also} class={`also ${LOOKS[also].tone}`}>
              {also === "Failed" ? "Last run failed" : also}
            </b>
          ))}
          {warning && <b class="also warn">Warning</b>}
          {gist(message ?? warning ?? triggersInWords(triggers))}
        </p>
      </div>
      <Strip of={of} />
      <div class="wide-only">
        {lastTime ? <When time={lastTime} /> : <span class="soft">Never</span>}
        {lastRun?.startTime && (
          <p class="soft">
            {lastRun.finishTime ? "took" : "for"} <Took of={lastRun} />
          </p>
        )}
      </div>
      <div class="wide-only">
        {nextScheduleTime ? (
          <When time={nextScheduleTime} coming />
        ) : (
          <span class="soft">{suspended ? "Suspended" : nextInWords(triggers)}</span>
        )}
      </div>
    </div>
  );
}

function nextInWords({ onChange, after, afterRollout, once, webhook }: Triggers): string {
  if (onChange) return "On a change";
  if (after) return "After another";
  if (afterRollout) return "After a rollout";
  if (webhook) return "On a webhook";
  return once?.done ? "Done" : "When asked";
}
