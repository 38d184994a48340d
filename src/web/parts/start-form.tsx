import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { DefinitionDetail, Parameter, Ref, RunDetail } from "../../client/types.js";
import { navigate, pathOf } from "../address.js";
import { live } from "../live.js";
import { post, v1Path } from "../server-link.js";
import { ActionDialog } from "./dialog.js";
import { Field, ParameterField } from "./field.js";

interface Props {
  readonly definition: DefinitionDetail;
  /** The run that is to be repeated. */
  readonly earlier?: RunDetail;
  /** A freeze is in force, and the user may override it. */
  readonly mayOverride?: boolean;
  onClose(): void;
}

/** What it shows is what runs: it keeps the parameters that it opened with, and sends every value, defaults too. */
export function StartForm({ definition, earlier, mayOverride, onClose }: Props): JSX.Element {
  const [{ name, namespace, can, parameters }] = useState(definition);
  const [values, setValues] = useState(() => new Map(Object.entries(earlier?.parameters ?? {})));
  const user = live.use().scope?.user;
  const [note, setNote] = useState("");
  const [overrideFreeze, setOverrideFreeze] = useState(false);
  const [later, setLater] = useState("");
  const undeclared = Object.keys(earlier?.parameters ?? {})
    .filter((name) => !parameters.some((parameter) => parameter.name === name))
    .map((name): Parameter => {
      return { name, type: "string", required: false, description: "From the earlier run. Empty it to leave it out." };
    });
  const fields = [...parameters, ...undeclared];
  const shown = (field: Parameter): string => values.get(field.name) ?? field.default ?? "";

  const start = async (): Promise<void> => {
    const given = [...parameters, ...undeclared.filter(shown)];
    const path = earlier ? v1Path("runs", earlier, "rerun") : v1Path("errands", definition, "runs");
    const run = await post<Ref>(path, {
      parameters: Object.fromEntries(given.map((field) => [field.name, shown(field)])),
      complete: true,
      overrideFreeze,
      note: note || undefined,
      startAfter: later ? new Date(later).toISOString() : undefined,
    });
    navigate(pathOf("runs", run));
  };
  return (
    <ActionDialog title={`Run ${name}`} verb={later ? "Schedule run" : "Start run"} act={start} onClose={onClose}>
      <p class="soft">
        In namespace {namespace}, {user ? `as ${user}` : "with your own credentials"}.
        {fields.length === 0 && " It takes no parameters."}
      </p>
      {fields.map((field) => (
        <ParameterField
          key={field.name}
          parameter={field}
          value={shown(field)}
          onChange={(value) => setValues((before) => new Map(before).set(field.name, value))}
        />
      ))}
      {mayOverride && (
        <div class="choices">
          <label>
            <input type="checkbox" checked={overrideFreeze} onChange={() => setOverrideFreeze(!overrideFreeze)} />
            Start despite the freeze
          </label>
        </div>
      )}
      <div class="extras">
        {can.note && (
          <Field id="note" label="Note" hint="Kept with the run.">
            <input id="note" value={note} onInput={(event) => setNote(event.currentTarget.value)} />
          </Field>
        )}
        {can.startAfter && (
          <Field id="later" label="Start at" hint="Your local time. Empty for now.">
            <input
              id="later"
              type="datetime-local"
              max="9999-12-31T23:59"
              value={later}
              onInput={(event) => setLater(event.currentTarget.value)}
            />
          </Field>
        )}
      </div>
    </ActionDialog>
  );
}
