import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Ref, RunDetail } from "../../client/types.js";
import { type DefinitionAnswer, keyOf } from "../../server/protocol.js";
import { pathOf, useTitle } from "../address.js";
import { live, useAnswer } from "../live.js";
import { Card, Config, Fact, Failure, Heading, Loading, Notice } from "../parts/blocks.js";
import { ActionDialog } from "../parts/dialog.js";
import { Icon } from "../parts/icon.js";
import { Logs } from "../parts/logs.js";
import { StartForm } from "../parts/start-form.js";
import { Badge, LOOKS } from "../parts/status.js";
import { exactly, Took } from "../parts/time.js";
import { Timeline } from "../parts/timeline.js";
import { useRunFeed } from "../run-feed.js";
import { post } from "../server-link.js";

export function RunPage({ at }: { at: Ref }): JSX.Element {
  useTitle(at.name);
  const path = pathOf("runs", at);
  const { definitions, problem } = live.use();
  const feed = useRunFeed(path, problem === undefined);
  const [asking, setAsking] = useState<"cancel" | "rerun">();
  const { run, canCancel, deleted, error } = feed;
  if (!run) return <Loading error={error} />;

  const { name, namespace, phase, message, finishTime } = run;
  const definition = run.definition ? definitions.get(keyOf({ ...run, name: run.definition })) : undefined;
  const close = (): void => setAsking(undefined);
  const trail = (
    <>
      <a href={`/?${new URLSearchParams({ namespace })}`}>{namespace}</a> /{" "}
      {definition ? <a href={pathOf("errands", definition)}>{definition.name}</a> : (run.definition ?? run.kind)}
    </>
  );
  return (
    <>
      <Heading title={name} trail={trail} badge={<Badge status={phase} />}>
        {canCancel && !finishTime && !deleted && (
          <button type="button" onClick={() => setAsking("cancel")}>
            <Icon name="stop" /> Cancel
          </button>
        )}
        {definition && (
          <button type="button" onClick={() => setAsking("rerun")}>
            <Icon name="again" /> Run again
          </button>
        )}
      </Heading>
      {deleted && <Notice tone="warn">This run has been deleted. What follows is the last that was seen of it.</Notice>}
      <Failure error={error?.status && !problem ? error : undefined} />
      {message && phase !== "Succeeded" && (
        <Notice tone={LOOKS[phase].tone === "bad" ? "bad" : "plain"}>{message}</Notice>
      )}
      <div class="split">
        <div>
          {run.attempts.length > 0 && (
            <Card title="Attempts">
              <Timeline run={run} />
            </Card>
          )}
          <Logs run={run} feed={feed} />
        </div>
        <Particulars run={run} />
      </div>
      {asking === "rerun" && definition && <Rerun of={run} definition={definition} onClose={close} />}
      {asking === "cancel" && (
        <ActionDialog
          title={`Cancel ${name}?`}
          verb="Cancel run"
          danger
          act={() => post(`${path}/cancel`)}
          onClose={close}
        >
          Its pods are told to stop, and it is not tried again. What it has already done is not undone.
        </ActionDialog>
      )}
    </>
  );
}

function Rerun({ of, definition, onClose }: { of: RunDetail; definition: Ref; onClose(): void }): JSX.Element {
  const { value, error } = useAnswer<DefinitionAnswer>(pathOf("errands", definition), undefined, 0);
  if (!value) return <Failure error={error} />;
  return <StartForm definition={value.definition} earlier={of.parameters} onClose={onClose} />;
}

function Particulars({ run }: { run: RunDetail }): JSX.Element {
  const { cause, requestedBy, reason, phase, outputs } = run;
  const parameters = Object.entries(run.parameters);
  const times = {
    Slot: run.scheduledTime,
    Created: run.createTime,
    "Not before": run.startAfter,
    Started: run.startTime,
    Finished: run.finishTime,
  };
  return (
    <aside>
      <Card title="Details">
        <dl class="body">
          <Fact title="Cause">
            {cause.type}
            <p class="soft">{cause.message}</p>
          </Fact>
          <Fact title="Asked by">{requestedBy && !cause.message.includes(requestedBy) && requestedBy}</Fact>
          <Fact title="Reason">{reason !== phase && reason}</Fact>
          {Object.entries(times).map(([title, time]) => (
            <Fact key={title} title={title}>
              {time && exactly(time)}
            </Fact>
          ))}
          <Fact title="Duration">{run.startTime && <Took of={run} />}</Fact>
        </dl>
      </Card>
      {parameters.length > 0 && (
        <Card title="Parameters">
          <dl class="body">
            {parameters.map(([name, value]) => (
              <Fact key={name} title={name}>
                <code>{value}</code>
              </Fact>
            ))}
          </dl>
        </Card>
      )}
      {outputs.length > 0 && (
        <Card title="Outputs">
          <ul class="body">
            {outputs.map((output) => (
              <Config key={output.kind + output.name} of={output} note={`Keys: ${output.keys.join(", ")}`} />
            ))}
          </ul>
        </Card>
      )}
    </aside>
  );
}
