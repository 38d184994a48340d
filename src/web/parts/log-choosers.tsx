/** Which step, index and attempt the log is of. */
import type { JSX } from "preact";
import { indexNameOf } from "../../client/run-words.js";
import type { RunDetail, StepSummary } from "../../client/types.js";
import { setQuery } from "../address.js";
import { ALL_INDEXES, ALL_STEPS, indexesByUrgency, type LogParams } from "../log-choice.js";
import { showStep } from "./steps.js";

export function StepChooser({ steps, chosen }: { steps: readonly StepSummary[]; chosen?: string }): JSX.Element {
  return (
    <select
      aria-label="Step"
      value={chosen ?? ALL_STEPS}
      onChange={({ currentTarget }) => showStep(currentTarget.value)}
    >
      <option value={ALL_STEPS}>All steps</option>
      {steps.map(({ name, phase }) => (
        <option key={name} value={name}>
          {name}: {phase}
        </option>
      ))}
    </select>
  );
}

/** Each is left out when there is nothing to choose. */
export function Choosers({ run, choice }: { run: RunDetail; choice: LogParams }): JSX.Element {
  const ofIndex = run.attempts.filter(({ index }) => !choice.index || String(index) === choice.index);
  const numbers = [...new Set(ofIndex.map(({ number }) => number))].sort((a, b) => a - b);
  return (
    <>
      {(run.indexes ?? 1) > 1 && (
        <select
          aria-label="Index"
          value={choice.index ?? ALL_INDEXES}
          onChange={({ currentTarget }) => setQuery({ index: currentTarget.value, attempt: "" })}
        >
          <option value={ALL_INDEXES}>All indexes</option>
          {indexesByUrgency(run).map(({ index, key, phase }) => (
            <option key={index} value={index}>
              Index {indexNameOf({ index, key })}: {phase}
            </option>
          ))}
        </select>
      )}
      {(numbers.length > 1 || choice.attempt) && (
        <select
          aria-label="Attempt"
          value={choice.attempt ?? ""}
          onChange={({ currentTarget }) => setQuery({ attempt: currentTarget.value })}
        >
          <option value="">All attempts</option>
          {numbers.map((number) => (
            <option key={number} value={number}>
              Attempt {number}
            </option>
          ))}
        </select>
      )}
    </>
  );
}
