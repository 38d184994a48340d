import type { JSX } from "preact";
import { nodeId } from "../../client/graph.js";
import { type Explanation, type Input, keyOf, type Ref } from "../../client/types.js";
import type { DefinitionAnswer } from "../../server/protocol.js";
import { pathOf, useTitle } from "../address.js";
import { live } from "../live.js";
import { useData } from "../load.js";
import { Card, Config, Empty, Fact, Heading, NoData } from "../parts/blocks.js";
import { graphPath } from "../parts/diagram.js";
import { ActionDialog, DialogButton } from "../parts/dialog.js";
import { Icon } from "../parts/icon.js";
import { Refusals, useOffers } from "../parts/offers.js";
import { HistoryCard } from "../parts/plot.js";
import { RunList } from "../parts/run-list.js";
import { StartForm } from "../parts/start-form.js";
import { Badge } from "../parts/status.js";
import { exactly, When } from "../parts/time.js";
import { post } from "../server-link.js";
import { setOf } from "./sets.js";

export function DefinitionPage({ at }: { at: Ref }): JSX.Element {
  useTitle(at.name);
  const path = pathOf("errands", at);
  const { definitions, scope } = live.use();
  const summary = definitions.get(keyOf(at));
  const { offers, data: offering } = useOffers(`${path}/offers`, [summary?.createTime, summary?.triggers]);
  const data = useData<DefinitionAnswer>(path, { version: summary ?? "" });
  const { value } = data;
  if (!value) return <NoData of={data} level={1} />;

  const { definition, explanation } = value;
  const { name, namespace, kind, state, suspended, runs } = definition;
  const toggle = suspended ? "Resume" : "Suspend";
  const toggleDialog = (
    <ActionDialog
      title={`${toggle} ${name}?`}
      verb={toggle}
      act={() => post(`${path}/suspend`, { suspended: !suspended })}
    >
      {suspended
        ? "Its triggers start runs again, perhaps at once."
        : "Its triggers start nothing until it is resumed. Runs under way go on, and you can still start one."}
    </ActionDialog>
  );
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
          <DialogButton icon={suspended ? "play" : "pause"} label={toggle} opens={toggleDialog} />
        )}
        {offers.start?.possible && (
          <DialogButton icon="play" label="Run" primary opens={<StartForm of={at} action="run" />} />
        )}
      </Heading>
      <Refusals of={offers} data={offering} />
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
  const [set, seesSets] = [setOf(definition), live.use().scope?.seesSets];
  const noteOn = ({ triggers, optional }: Input): string =>
    [triggers && "A change starts a run.", optional && "Optional."].filter(Boolean).join(" ");
  const lines = (texts: readonly string[]): JSX.Element[] | false =>
    texts.length > 0 && texts.map((text) => <p key={text}>{text}</p>);
  return (
    <aside>
      <Card title="Details">
        <dl class="body">
          <Fact title="Kept by set">{set && (seesSets ? <a href={`/sets/${set}`}>{set}</a> : set)}</Fact>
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
