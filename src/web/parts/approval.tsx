/** Shows an approver what will run. The approval names the digest of just that. */
import type { JSX } from "preact";
import { stringify } from "yaml";
import type { ShownProposal } from "../../client/approval.js";
import { listingsOf } from "../../client/run-words.js";
import type { RunDetail } from "../../client/types.js";
import { useData } from "../load.js";
import { post, v1Path } from "../server-link.js";
import { Fact } from "./blocks.js";
import { ActionDialog } from "./dialog.js";
import { exactly } from "./time.js";

interface Props {
  readonly run: RunDetail;
}

/** Characters that take no room, or that reorder the text around them. */
const UNSEEN = /[^\P{C}\n\t]|[\u2028\u2029]/gu;

function plainly(text: string): string {
  return text.replace(UNSEEN, (it) => `\\u{${it.codePointAt(0)?.toString(16)}}`);
}

export function ApproveDialog({ run }: Props): JSX.Element {
  // It is read once: what is on the screen must not change under the approver's hand.
  const data = useData<ShownProposal>(v1Path("runs", run, "approval"), { once: true });
  const { digest, step, parameters = {}, results = {}, work, inputs = [] } = data.value ?? {};
  return (
    <ActionDialog
      title={step ? `Approve step ${step} of ${run.name}?` : `Approve ${run.name}?`}
      verb={run.approval?.step ? "Approve step" : "Approve run"}
      act={() => post(v1Path("runs", run, "approve"), { digest })}
      needs={data}
    >
      <dl class="proposal">
        <Fact title="Cause">{plainly(run.cause.message)}</Fact>
        <Fact title="Slot">{run.scheduledTime && exactly(run.scheduledTime)}</Fact>
        <Fact title="Starts">
          {run.startAfter && !step ? `Not before ${exactly(run.startAfter)}` : "Once it is approved"}
        </Fact>
        <Fact title="Resumes">{run.resumes}</Fact>
        {Object.entries(parameters).map(([name, text]) => (
          <Fact key={name} title={name}>
            <code>{plainly(JSON.stringify(text))}</code>
          </Fact>
        ))}
      </dl>
      {Object.entries(results).map(([name, text]) => (
        <Listing key={name} title={`Result ${name}`} text={text} />
      ))}
      <Listing title="Will run" text={stringify(work, { lineWidth: 0 })} />
      {inputs.flatMap(listingsOf).map(({ title, text }) => (
        <Listing key={title} title={title} text={text} />
      ))}
    </ActionDialog>
  );
}

function Listing({ title, text }: { title: string; text: string }): JSX.Element {
  return (
    <section class="proposal" aria-label={title}>
      <b>{title}</b>
      <pre>{plainly(text)}</pre>
    </section>
  );
}

export function RejectDialog({ run }: Props): JSX.Element {
  const step = run.approval?.step;
  return (
    <ActionDialog
      title={step ? `Reject step ${step} of ${run.name}?` : `Reject ${run.name}?`}
      verb={step ? "Reject step" : "Reject run"}
      danger
      act={() => post(v1Path("runs", run, "reject"))}
    >
      {step
        ? "The step will not run, and fails, with your name. What the steps before it did is undone only by handlers."
        : "It will not run, and is recorded as skipped, with your name."}
    </ActionDialog>
  );
}
