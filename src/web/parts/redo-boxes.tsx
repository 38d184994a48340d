import type { JSX } from "preact";
import { whatIsUndone, whyAsked } from "../../client/run-words.js";
import { sentence } from "../../client/words.js";
import type { RedoChoice } from "../../dialects/contract/client-adapter.js";
import { Field } from "./field.js";

interface RedoProps {
  readonly choice: RedoChoice;
  /** Absent until the user has chosen. Empty is a choice. */
  readonly redo?: readonly string[];
  onChange(redo: readonly string[] | undefined): void;
}

export function RedoBoxes({ choice, redo, onChange }: RedoProps): JSX.Element | null {
  const { undone, kept } = choice;
  const asked = whyAsked(choice);
  if (!asked && undone.length + kept.length === 0) return null;
  const toggle = (step: string): void => {
    const ticked = kept.filter((other) => Boolean(redo?.includes(other)) !== (other === step));
    onChange(ticked.length > 0 ? ticked : undefined);
  };
  const isNone = redo?.length === 0;
  const hints = [asked, whatIsUndone(choice), "The steps that need a ticked one run again too"];
  const hint = hints.flatMap((each) => (each ? sentence(each) : [])).join(" ");
  return (
    <Field id="redo" label="Steps to run again" hint={hint} required={asked !== undefined}>
      <fieldset id="redo" class="choices" aria-label="Steps to run again" aria-describedby="redo-hint">
        {undone.map((step) => (
          <label key={step}>
            <input type="checkbox" checked disabled />
            {step}
          </label>
        ))}
        {kept.map((step) => (
          <label key={step}>
            <input type="checkbox" checked={Boolean(redo?.includes(step))} onChange={() => toggle(step)} />
            {step}
          </label>
        ))}
        {asked && (
          <label>
            <input
              type="checkbox"
              checked={isNone}
              required={!redo}
              onChange={() => onChange(isNone ? undefined : [])}
            />
            {undone.length > 0 ? "No other step" : "No step"}
          </label>
        )}
      </fieldset>
    </Field>
  );
}
