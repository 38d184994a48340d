import type { JSX } from "preact";
import { causeNameOf } from "../../client/run-words.js";
import { skippedSteps, withDirectNeeds, withinStep } from "../../client/steps.js";
import { keyOf, type Ref, type RunDetail, type Values } from "../../client/types.js";
import type { Offers } from "../../server/protocol.js";
import { pathOf, useQuery, useTitle } from "../address.js";
import { live } from "../live.js";
import type { Loaded } from "../load.js";
import { logChoice } from "../log-choice.js";
import { ApproveDialog, RejectDialog } from "../parts/approval.js";
import { Card, Config, Empty, Fact, Heading, NoData, Notice } from "../parts/blocks.js";
import { ActionDialog, DialogButton } from "../parts/dialog.js";
import { Logs } from "../parts/logs.js";
import { Refusals, useOffers } from "../parts/offers.js";
import { StartForm } from "../parts/start-form.js";
import { Badge, LOOKS } from "../parts/status.js";
import { StepGraph, StepTimeline } from "../parts/steps.js";
import { exactly, Took } from "../parts/time.js";
import { RunLink, Timeline } from "../parts/timeline.js";
import { type RunFeed, useRunFeed } from "../run-feed.js";
import { CallError, post, v1Path, withQuery } from "../server-link.js";

export function RunPage({ at }: { at: Ref }): JSX.Element {
  useTitle(at.name);
  const data = useRunFeed(at, useQuery());
  const { run, awaitedBy, deleted, warning } = data.value ?? {};
  const { definitions } = live.use();
  const definition = run?.definition ? definitions.get(keyOf({ ...run, name: run.definition })) : undefined;
  const path = run && withQuery(`${pathOf("runs", run)}/offers`, { errand: run.definition });
  const version = [run?.phase, run?.reason, run?.approval, run?.approvedBy, deleted, definition?.triggers];
  const { offers, data: offering } = useOffers(path, version);
  // A finished run's feed has ended, so only this call shows that the right to it is lost.
  if (offering.state === "refused") return <NoData of={offering} level={1} />;
  if (data.value && run) {
    const feed = { ...data.value, deleted: deleted || offering.state === "absent" };
    return <Run {...{ run, feed, definition, offers, offering }} />;
  }
  if (awaitedBy) return <Awaited by={awaitedBy} at={at} />;
  return warning ? <Notice tone="warn">{warning}</Notice> : <NoData of={data} level={1} />;
}

function Awaited({ by, at }: { by: Ref; at: Ref }): JSX.Element {
  const definition = live.use().definitions.get(keyOf(by));
  const link = <a href={pathOf("errands", by)}>{by.name}</a>;
  if (!definition)
    return (
      <Empty level={1} title="This run cannot be shown">
        {by.name} has been deleted, or you may no longer see it.
      </Empty>
    );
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

interface Props {
  readonly run: RunDetail;
  readonly feed: RunFeed;
  readonly definition?: Ref;
  readonly offers: Offers;
  readonly offering: Loaded<Offers>;
}

function Run({ run, feed, definition, offers, offering }: Props): JSX.Element {
  const { deleted } = feed;
  const { name, namespace, phase, message, finishTime } = run;
  const steps = run.steps && withDirectNeeds(run.steps);
  const { step } = logChoice(useQuery(), run);
  const chosen = withinStep(run, step);
  const hasFailedSteps = steps?.some((each) => each.failureAllowed);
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
          <DialogButton icon="check" label="Approve" primary opens={<ApproveDialog run={run} />} />
        )}
        {offers.reject?.possible && <DialogButton icon="cross" label="Reject" opens={<RejectDialog run={run} />} />}
        {offers.cancel?.possible && !finishTime && !deleted && (
          <DialogButton icon="stop" label="Cancel" opens={<CancelDialog run={run} />} />
        )}
        {offers.resume?.possible && (
          <DialogButton icon="play" label="Resume" opens={<StartForm of={run} action="resume" />} />
        )}
        {offers.start?.possible && definition && (
          <DialogButton icon="again" label="Run again" opens={<StartForm of={run} action="rerun" />} />
        )}
      </Heading>
      <Refusals of={offers} data={offering} />
      {deleted && <Notice tone="warn">This run has been deleted. What follows is the last that was seen of it.</Notice>}
      {feed.archived && <Notice tone="plain">This run is no longer in the cluster. This is the archive's copy.</Notice>}
      {message && (phase !== "Succeeded" || hasFailedSteps || skippedSteps(run).length > 0) && (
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
    </>
  );
}

function CancelDialog({ run }: { run: Ref }): JSX.Element {
  const cancel = async (): Promise<void> => {
    const { canceled } = await post<{ canceled: boolean }>(v1Path("runs", run, "cancel"));
    if (!canceled) throw new CallError(409, "the run had already finished");
  };
  return (
    <ActionDialog title={`Cancel ${run.name}?`} verb="Cancel run" danger act={cancel}>
      Its pods are told to stop, and it is not tried again. What it has already done is not undone.
    </ActionDialog>
  );
}

function Details({ run }: { run: RunDetail }): JSX.Element {
  const { cause, requestedBy, reason, phase, outputs, resumes, parent, approval, approvedBy = [] } = run;
  const times = {
    Slot: run.scheduledTime,
    Created: run.createTime,
    "Not before": run.startAfter,
    Expires: phase === "Queued" || approval?.step ? approval?.expireTime : undefined,
    Started: run.startTime,
    Finished: run.finishTime,
  };
  return (
    <aside>
      <Card title="Details">
        <dl class="body">
          <Fact title="Cause">
            {causeNameOf(run)}
            <p class="soft">{cause.message}</p>
          </Fact>
          <Fact title="Called by">
            {parent && (
              <>
                Step {parent.step} of <RunLink near={run} name={parent.run} />
              </>
            )}
          </Fact>
          <Fact title="Asked by">{requestedBy && !cause.message.includes(requestedBy) && requestedBy}</Fact>
          <Fact title={approval?.step ? `Step ${approval.step} approved by` : "Approved by"}>
            {approval && `${approvedBy.join(", ") || "Nobody"} (${approvedBy.length} of ${approval.count})`}
          </Fact>
          <Fact title="Rejected by">{run.rejectedBy}</Fact>
          <Fact title="Canceled by">{run.canceledBy}</Fact>
          <Fact title="Key">{run.key}</Fact>
          <Fact title="Resumes">{resumes && <RunLink near={run} name={resumes} />}</Fact>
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
