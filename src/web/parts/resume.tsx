import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { whatIsUndone, whyAsked } from "../../client/run-words.js";
import type { Ref, RunDetail, Values } from "../../client/types.js";
import { sentence } from "../../client/words.js";
import type { RedoChoice } from "../../dialects/contract/client-adapter.js";
import { SECOND } from "../../model/time.js";
import type { DefinitionAnswer } from "../../server/protocol.js";
import { navigate, pathOf } from "../address.js";
import { useAnswer } from "../live.js";
import { post, v1Path } from "../server-link.js";
import { Failure } from "./blocks.js";
import { ActionDialog } from "./dialog.js";
import { Field, ParameterField } from "./field.js";

/** Secret parameters end with their run, so they are asked for again. */
export function ResumeDialog({
  run,
  definition,
  choice,
  onClose,
}: {
  run: RunDetail;
  definition: Ref;
  choice?: RedoChoice;
  onClose(): void;
}): JSX.Element {
  const { value, error } = useAnswer<DefinitionAnswer>(pathOf("errands", definition), undefined, SECOND);
  const [parameters, setParameters] = useState<Values>({});
  const [redo, setRedo] = useState<readonly string[]>();
  if (!value) return <Failure error={error} />;
  const resume = async (): Promise<void> =>
    navigate(pathOf("runs", await post<Ref>(v1Path("runs", run, "rerun"), { resume: true, parameters, redo })));
  return (
    <ActionDialog title={`Resume ${run.name}?`} verb="Resume run" act={resume} onClose={onClose}>
      <p>A new run takes over what succeeded, with the same parameters. The rest runs as the errand is now.</p>
      {choice && <RedoBoxes choice={choice} redo={redo} onChange={setRedo} />}
      {value.definition.parameters
        .filter(({ type }) => type === "secret")
        .map((field) => (
          <ParameterField
            key={field.name}
            parameter={field}
            value={parameters[field.name] ?? ""}
            onChange={(text) => setParameters((before) => ({ ...before, [field.name]: text }))}
          />
        ))}
    </ActionDialog>
  );
}

interface RedoProps {
  readonly choice: RedoChoice;
  /** Absent until the user has chosen. Empty is a choice. */
  readonly redo?: readonly string[];
  onChange(redo: readonly string[] | undefined): void;
}

function RedoBoxes({ choice, redo, onChange }: RedoProps): JSX.Element | null {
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
