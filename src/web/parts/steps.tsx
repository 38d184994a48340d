/** A run's steps: how they follow each other, and when each ran. */

import type { JSX } from "preact";
import { remarkOn, roleOf, tallyOf } from "../../client/steps.js";
import type { GraphEdge, RunDetail, StepSummary } from "../../client/types.js";
import { sentence, series } from "../../client/words.js";
import { isHandler } from "../../model/pipeline.js";
import { setQuery } from "../address.js";
import { Card } from "./blocks.js";
import { Canvas } from "./canvas.js";
import { Icon } from "./icon.js";
import { Badge, LOOKS } from "./status.js";
import { Took } from "./time.js";
import { RunLink, useTimeScale } from "./timeline.js";

/** Beyond this, the layout is slow and nobody could read it. */
const MOST_EDGES = 300;

interface Props {
  readonly run: RunDetail;
  readonly steps: readonly StepSummary[];
  /** The one whose attempts and logs are shown. */
  readonly chosen?: string;
}

export function showStep(step: string): void {
  setQuery({ step, index: "", attempt: "" });
}

export function StepGraph({ run, steps, chosen }: Props): JSX.Element | null {
  const nodes = steps.map((step) => ({ ...step, id: step.name }));
  const edges = steps.flatMap(({ name, needs }) => needs.map((from): GraphEdge => ({ from, to: name, type: "after" })));
  const draw = (step: StepSummary, style: Record<string, string>): JSX.Element => {
    const { name, phase } = step;
    return (
      <button
        key={name}
        type="button"
        class={`node work ${LOOKS[phase].tone}${isHandler(step) ? " handler" : ""}`}
        title={`Show the log of step ${name}`}
        aria-current={name === chosen}
        style={style}
        onClick={() => showStep(name)}
      >
        <Icon name={LOOKS[phase].icon} />
        <span>
          <b class="clip">{name}</b>
          <small class="clip">{[phase, tallyOf(run, step)].filter(Boolean).join(" · ")}</small>
        </span>
      </button>
    );
  };
  if (edges.length > MOST_EDGES) return null;
  return (
    <div class="card step-graph">
      <Canvas shape={{ nodes, edges }} draw={draw} />
    </div>
  );
}

export function StepTimeline({ run, steps }: Props): JSX.Element {
  const between = useTimeScale(Date.parse(run.startTime ?? run.createTime), run.finishTime);
  const row = (step: StepSummary): JSX.Element => {
    const { name, phase, startTime, finishTime, resumed } = step;
    const approvers = step.approval?.approvedBy ?? [];
    const remark = [
      roleOf(step, steps),
      step.errand && `Calls the errand ${step.errand}`,
      approvers.length > 0 && `Approved by ${series(approvers, "and")}`,
      remarkOn(step),
      step.failureAllowed && "Its failure is allowed",
    ]
      .flatMap((text) => (text ? sentence(text) : []))
      .join(" ");
    const [only, ...more] = run.attempts.filter((attempt) => attempt.step === name);
    return (
      <li key={name} class={LOOKS[phase].tone}>
        <button type="button" class="link" title={`Show the log of step ${name}`} onClick={() => showStep(name)}>
          {name}
        </button>
        <Badge status={phase} />
        <span class="track" aria-hidden="true">
          {startTime && !resumed && <i style={between(startTime, finishTime)} />}
        </span>
        <Took of={step} />
        {remark && (
          <p class="soft">
            {remark} {only?.run && more.length === 0 && <RunLink near={run} name={only.run} />}
          </p>
        )}
      </li>
    );
  };
  return (
    <Card title="Steps">
      <div class="body">
        <ol class="timeline">{steps.map(row)}</ol>
      </div>
    </Card>
  );
}
