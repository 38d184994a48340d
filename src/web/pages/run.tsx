import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { skippedSteps, withDirectNeeds, withinStep } from "../../client/steps.js";
import { keyOf, type Ref, type RunDetail, type Values } from "../../client/types.js";
import { SECOND } from "../../model/time.js";
import type { DefinitionAnswer } from "../../server/protocol.js";
import { pathOf, useQuery, useTitle } from "../address.js";
import { live, useAnswer } from "../live.js";
import { logChoice } from "../log-choice.js";
import { ApproveDialog, RejectDialog } from "../parts/approval.js";
import { Card, Config, Empty, Fact, Failure, Heading, Loading, Notice } from "../parts/blocks.js";
import { ActionDialog } from "../parts/dialog.js";
import { Icon } from "../parts/icon.js";
import { Logs } from "../parts/logs.js";
import { Refusals, useOffers } from "../parts/offers.js";
import { ResumeDialog } from "../parts/resume.js";
import { StartForm } from "../parts/start-form.js";
import { Badge, LOOKS } from "../parts/status.js";
import { StepGraph, StepTimeline } from "../parts/steps.js";
import { exactly, Took } from "../parts/time.js";
import { Timeline } from "../parts/timeline.js";
import { type RunFeed, useRunFeed } from "../run-feed.js";
import { CallError, post, v1Path } from "../server-link.js";

export function RunPage({ at }: { at: Ref }): JSX.Element {
  useTitle(at.name);
  const { problem } = live.use();
  const feed = useRunFeed(at, useQuery(), problem === undefined);
  if (feed.run) return <Run run={feed.run} feed={feed} />;
  return feed.awaitedBy ? <Awaited by={feed.awaitedBy} at={at} /> : <Loading error={feed.error} />;
}

function Awaited({ by, at }: { by: Ref; at: Ref }): JSX.Element {
  const definition = live.use().definitions.get(keyOf(by));
  const link = <a href={pathOf("errands", by)}>{by.name}</a>;
  if (!definition) return <Empty title="This run will not be made">{by.name} has been deleted.</Empty>;
  return (
    <>
      <Heading
        title={at.name}
        trail={
          <>
            {at.namespace} / {link}
          </>
        }
        badge={<Badge status="Waiting" />}
      />
      <div class="card">
        <Empty title="Waiting for the operator to make this run">
          <p>{definition.state !== "Failed" && definition.message}</p>
        </Empty>
      </div>
    </>
  );
}

function Run({ run, feed }: { run: RunDetail; feed: RunFeed }): JSX.Element {
  const path = pathOf("runs", run);
  const { definitions, problem } = live.use();
  const [asking, setAsking] = useState<"cancel" | "rerun" | "resume" | "approve" | "reject">();
  const { deleted, error } = feed;
  const { name, namespace, phase, reason, message, finishTime } = run;
  const steps = run.steps && withDirectNeeds(run.steps);
  const { step } = logChoice(useQuery(), run);
  const chosen = withinStep(run, step);
  const definition = run.definition ? definitions.get(keyOf({ ...run, name: run.definition })) : undefined;
  const offers = useOffers(
    path,
    JSON.stringify([phase, reason, deleted, definition?.triggers, run.approval, run.approvedBy]),
  );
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
        {offers.approve?.possible && (
          <button type="button" class="primary" onClick={() => setAsking("approve")}>
            <Icon name="check" /> Approve
          </button>
        )}
        {offers.reject?.possible && (
          <button type="button" onClick={() => setAsking("reject")}>
            <Icon name="cross" /> Reject
          </button>
        )}
        {offers.cancel?.possible && !finishTime && !deleted && (
          <button type="button" onClick={() => setAsking("cancel")}>
            <Icon name="stop" /> Cancel
          </button>
        )}
        {offers.resume?.possible && (
          <button type="button" onClick={() => setAsking("resume")}>
            <Icon name="play" /> Resume
          </button>
        )}
        {offers.start?.possible && definition && (
          <button type="button" onClick={() => setAsking("rerun")}>
            <Icon name="again" /> Run again
          </button>
        )}
      </Heading>
      <Refusals of={offers} />
      {deleted && <Notice tone="warn">This run has been deleted. What follows is the last that was seen of it.</Notice>}
      {feed.archived && <Notice tone="plain">This run is no longer in the cluster. This is the archive's copy.</Notice>}
      <Failure error={error?.status && !problem ? error : undefined} />
      {message && (phase !== "Succeeded" || skippedSteps(run).length > 0) && (
        <Notice tone={LOOKS[phase].tone === "bad" ? "bad" : "plain"}>{message}</Notice>
      )}
      {run.slow && !finishTime && <Notice tone="warn">This run is taking longer than its warnAfter.</Notice>}
      {steps && <StepGraph run={run} steps={steps} chosen={step} />}
      <div class="split">
        <div>
          {steps && <StepTimeline run={run} steps={steps} />}
          {!chosen.steps && chosen.attempts.length > 0 && (
            <Card title={step ? `Attempts of ${step}` : "Attempts"}>
              <Timeline run={chosen} />
            </Card>
          )}
          <Logs run={run} feed={feed} />
        </div>
        <Details run={run} />
      </div>
      {asking === "rerun" && definition && <Rerun of={run} definition={definition} onClose={close} />}
      {asking === "resume" && definition && (
        <ResumeDialog
          run={run}
          definition={definition}
          choice={offers.resume?.possible ? offers.resume.redo : undefined}
          onClose={close}
        />
      )}
      {asking === "approve" && <ApproveDialog run={run} onClose={close} />}
      {asking === "reject" && <RejectDialog run={run} onClose={close} />}
      {asking === "cancel" && (
        <ActionDialog title={`Cancel ${name}?`} verb="Cancel run" danger act={() => cancel(run)} onClose={close}>
          Its pods are told to stop, and it is not tried again. What it has already done is not undone.
        </ActionDialog>
      )}
    </>
  );
}

async function cancel(run: Ref): Promise<void> {
  const { canceled } = await post<{ canceled: boolean }>(v1Path("runs", run, "cancel"));
  if (!canceled) throw new CallError(409, "the run had already finished");
}

function Rerun({ of, definition, onClose }: { of: RunDetail; definition: Ref; onClose(): void }): JSX.Element {
  const { value, error } = useAnswer<DefinitionAnswer>(pathOf("errands", definition), undefined, SECOND);
  if (!value) return <Failure error={error} />;
  return <StartForm definition={value.definition} earlier={of} onClose={onClose} />;
}

function Details({ run }: { run: RunDetail }): JSX.Element {
  const { cause, requestedBy, reason, phase, outputs, resumes, approval, approvedBy = [] } = run;
  const times = {
    Slot: run.scheduledTime,
    Created: run.createTime,
    "Not before": run.startAfter,
    Expires: phase === "Queued" ? approval?.expireTime : undefined,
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
          <Fact title="Approved by">
            {approval && `${approvedBy.join(", ") || "Nobody"} (${approvedBy.length} of ${approval.count})`}
          </Fact>
          <Fact title="Rejected by">{run.rejectedBy}</Fact>
          <Fact title="Canceled by">{run.canceledBy}</Fact>
          <Fact title="Key">{run.key}</Fact>
          <Fact title="Resumes">
            {resumes && <a href={pathOf("runs", { ...run, name: resumes, uid: undefined })}>{resumes}</a>}
          </Fact>
          <Fact title="Redoes">{run.redone?.join(", ")}</Fact>
          <Fact title="Reason">{reason !== phase && reason}</Fact>
          {Object.entries(times).map(([title, time]) => (
            <Fact key={title} title={title}>
              {time && exactly(time)}
            </Fact>
          ))}
          <Fact title="Duration">{run.startTime && <Took of={run} />}</Fact>
        </dl>
      </Card>
      <ValueCard title="Parameters" values={run.parameters} />
      <ValueCard title="Results" values={run.results} />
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

function ValueCard({ title, values = {} }: { title: string; values?: Values }): JSX.Element | null {
  if (Object.keys(values).length === 0) return null;
  return (
    <Card title={title}>
      <dl class="body">
        {Object.entries(values).map(([name, value]) => (
          <Fact key={name} title={name}>
            {value ? <code>{value}</code> : <span class="soft">Empty</span>}
          </Fact>
        ))}
      </dl>
    </Card>
  );
}
