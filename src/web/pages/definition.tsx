import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { nodeId } from "../../client/graph.js";
import { type Explanation, type Input, keyOf, type Ref } from "../../client/types.js";
import { SECOND } from "../../model/time.js";
import type { DefinitionAnswer } from "../../server/protocol.js";
import { pathOf, useTitle } from "../address.js";
import { clock, live, useAnswer } from "../live.js";
import { Card, Config, Empty, Fact, Heading, Loading } from "../parts/blocks.js";
import { graphPath } from "../parts/diagram.js";
import { ActionDialog } from "../parts/dialog.js";
import { Icon } from "../parts/icon.js";
import { Refusals, useOffers } from "../parts/offers.js";
import { HistoryCard } from "../parts/plot.js";
import { RunList } from "../parts/run-list.js";
import { StartForm } from "../parts/start-form.js";
import { Badge } from "../parts/status.js";
import { exactly, When } from "../parts/time.js";
import { post } from "../server-link.js";

const REST_MS = 200;
/** The explanation has ages in it. */
const REWORD_MS = 5 * SECOND;

export function DefinitionPage({ at }: { at: Ref }): JSX.Element {
  useTitle(at.name);
  const path = pathOf("errands", at);
  const { definitions, scope } = live.use();
  const summary = definitions.get(keyOf(at));
  const offers = useOffers(path, JSON.stringify([summary?.createTime, summary?.triggers]));
  const version = JSON.stringify([summary, Math.floor(clock.use() / REWORD_MS)]);
  const { value, error } = useAnswer<DefinitionAnswer>(path, version, REST_MS);
  const [asking, setAsking] = useState<"Run" | "Suspend" | "Resume">();
  if (!value) return <Loading error={error} />;

  const { definition, explanation } = value;
  const { name, namespace, kind, state, suspended, runs } = definition;
  const close = (): void => setAsking(undefined);
  const toggle = suspended ? "Resume" : "Suspend";
  const trail = (
    <>
      <a href={`/?${new URLSearchParams({ namespace })}`}>{namespace}</a> / {kind}
    </>
  );
  return (
    <>
      <Heading title={name} trail={trail} badge={<Badge status={state} />}>
        <a class="button" href={graphPath({ id: nodeId(definition), namespace })}>
          <Icon name="graph" /> Graph
        </a>
        {offers.suspend?.possible && (
          <button type="button" onClick={() => setAsking(toggle)}>
            <Icon name={suspended ? "play" : "pause"} /> {toggle}
          </button>
        )}
        {offers.start?.possible && (
          <button type="button" class="primary" onClick={() => setAsking("Run")}>
            <Icon name="play" /> Run
          </button>
        )}
      </Heading>
      <Refusals of={offers} />
      <Why of={explanation} />
      <div class="split">
        <div>
          {scope?.hasArchive && <HistoryCard of={at} />}
          <Card title="Runs">
            {runs.length > 0 ? (
              <RunList runs={runs} />
            ) : (
              <Empty title="No runs to show">{offers.start?.possible && "Start one with Run."}</Empty>
            )}
          </Card>
        </div>
        <Details {...value} />
      </div>
      {asking === "Run" && (
        <StartForm definition={definition} mayOverride={offers.override?.possible} onClose={close} />
      )}
      {asking && asking !== "Run" && (
        <ActionDialog
          title={`${asking} ${name}?`}
          verb={asking}
          act={() => post(`${path}/suspend`, { suspended: asking === "Suspend" })}
          onClose={close}
        >
          {asking === "Suspend"
            ? "Its triggers start nothing until it is resumed. Runs under way go on, and you can still start one."
            : "Its triggers start runs again, perhaps at once."}
        </ActionDialog>
      )}
    </>
  );
}

function Why({ of: { last, now, next } }: { of: Explanation }): JSX.Element {
  return (
    <div class="card why">
      {Object.entries({ Last: last, Now: now, Next: next }).map(([title, sentences]) => (
        <section key={title} aria-label={title}>
          <h2>{title}</h2>
          {sentences.map((text) => (
            <p key={text}>{text}</p>
          ))}
        </section>
      ))}
    </div>
  );
}

function Details({ definition, slots }: DefinitionAnswer): JSX.Element {
  const { triggers, inputs, outputs, lastSuccessTime, createTime, missed, suspended, parameters } = definition;
  const { schedule, after, afterRollout = [] } = triggers;
  const noteOn = ({ triggers, optional }: Input): string =>
    [triggers && "A change starts a run.", optional && "Optional."].filter(Boolean).join(" ");
  const lines = (texts: readonly string[]): JSX.Element[] | false =>
    texts.length > 0 && texts.map((text) => <p key={text}>{text}</p>);
  return (
    <aside>
      <Card title="Details">
        <dl class="body">
          <Fact title="Last success">{lastSuccessTime ? <When time={lastSuccessTime} /> : "None on record"}</Fact>
          <Fact title="Schedule">{schedule && <code>{schedule.cron.join("\n")}</code>}</Fact>
          <Fact title="Time zone">{schedule?.timeZone}</Fact>
          <Fact title="Coming">{!suspended && lines(slots.map(exactly))}</Fact>
          <Fact title="Resumes">{definition.suspendedUntil && exactly(definition.suspendedUntil)}</Fact>
          <Fact title="Missed slots">{missed}</Fact>
          <Fact title="Runs after">
            {after?.map((name) => (
              <p key={name}>
                <a href={pathOf("errands", { ...definition, name })}>{name}</a>
              </p>
            ))}
          </Fact>
          <Fact title="After rollouts">{lines(afterRollout)}</Fact>
          <Fact title="Parameters">{parameters.map(({ name }) => name).join(", ")}</Fact>
          <Fact title="Created">
            <When time={createTime} />
          </Fact>
        </dl>
      </Card>
      {inputs.length > 0 && (
        <Card title="Inputs">
          <ul class="body">
            {inputs.map((input) => (
              <Config key={input.kind + input.name} of={input} note={noteOn(input)} />
            ))}
          </ul>
        </Card>
      )}
      {outputs.length > 0 && (
        <Card title="Outputs">
          <ul class="body">
            {outputs.map((output) => (
              <Config key={output.kind + output.name} of={output} note="" />
            ))}
          </ul>
        </Card>
      )}
    </aside>
  );
}
