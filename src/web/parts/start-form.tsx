import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { changedDefaultOf } from "../../client/run-words.js";
import type { Parameter, Ref, RunDetail } from "../../client/types.js";
import { sentence } from "../../client/words.js";
import { own } from "../../model/json.js";
import type { StartForm as Form } from "../../server/protocol.js";
import { navigate, pathOf } from "../address.js";
import { live } from "../live.js";
import { useData } from "../load.js";
import { post, v1Path } from "../server-link.js";
import { Notice } from "./blocks.js";
import { ActionDialog } from "./dialog.js";
import { Field, ParameterField } from "./field.js";
import { RedoBoxes } from "./redo-boxes.js";

interface Props {
  /** An errand to run, or a run to repeat or to resume. */
  readonly of: Ref;
  readonly action: "run" | "rerun" | "resume";
}

/** What it shows is what runs: it keeps the parameters that it opened with, and sends every value, defaults too. */
export function StartForm({ of, action }: Props): JSX.Element {
  const [section, resume] = [action === "run" ? "errands" : "runs", action === "resume"] as const;
  const data = useData<Form>(`${pathOf(section, of)}/form${resume ? "?resume=true" : ""}`, { once: true });
  const { errand = of, can, parameters = [], values = {}, redo: choice, freeze, mayOverride } = data.value ?? {};
  const user = live.use().scope?.user;
  const [typed, setTyped] = useState<ReadonlyMap<string, string>>(new Map());
  const [redo, setRedo] = useState<readonly string[]>();
  const [note, setNote] = useState("");
  const [overrideFreeze, setOverrideFreeze] = useState(false);
  const [later, setLater] = useState("");
  const undeclared = Object.keys(values)
    .filter((name) => !parameters.some((parameter) => parameter.name === name))
    .map((name): Parameter => {
      return { name, type: "string", required: false, description: "From the earlier run. Empty it to leave it out." };
    });
  const fields = [...parameters, ...undeclared];
  const shown = (field: Parameter): string => typed.get(field.name) ?? own(values, field.name) ?? field.default ?? "";
  const remarkOn = (field: Parameter): string | undefined => {
    const isKept = own(values, field.name) === shown(field) && parameters.includes(field);
    const changed = isKept && changedDefaultOf(field, shown(field));
    return changed ? `As in the earlier run. ${changed}` : undefined;
  };

  const start = async (): Promise<void> => {
    const given = [...parameters, ...undeclared.filter(shown)];
    const run = await post<RunDetail>(v1Path(section, of, action === "run" ? "runs" : "rerun"), {
      parameters: Object.fromEntries(given.map((field) => [field.name, shown(field)])),
      ...(resume ? { resume, redo } : { complete: true }),
      overrideFreeze,
      note: note || undefined,
      startAfter: later ? new Date(later).toISOString() : undefined,
    });
    navigate(pathOf("runs", run));
  };
  const verb = later ? "Schedule run" : resume ? "Resume run" : "Start run";
  return (
    <ActionDialog title={resume ? `Resume ${of.name}?` : `Run ${errand.name}`} verb={verb} needs={data} act={start}>
      <p class="soft">
        In namespace {errand.namespace}, {user ? `as ${user}` : "with your own credentials"}.{" "}
        {resume
          ? "A new run takes over what succeeded, with the same parameters. The rest runs as the errand is now."
          : fields.length === 0 && "It takes no parameters."}
      </p>
      {choice && <RedoBoxes choice={choice} redo={redo} onChange={setRedo} />}
      {fields.map((field) => (
        <ParameterField
          key={field.name}
          parameter={field}
          value={shown(field)}
          remark={remarkOn(field)}
          onChange={(value) => setTyped((before) => new Map(before).set(field.name, value))}
        />
      ))}
      {freeze && (
        <Notice tone="plain">
          {sentence(freeze)} {!overrideFreeze && "The run will wait."}
        </Notice>
      )}
      {mayOverride && (
        <div class="choices">
          <label>
            <input type="checkbox" checked={overrideFreeze} onChange={() => setOverrideFreeze(!overrideFreeze)} />
            Start despite the freeze
          </label>
        </div>
      )}
      <div class="extras">
        {can?.note && (
          <Field id="note" label="Note" hint="Kept with the run.">
            <input id="note" value={note} onInput={(event) => setNote(event.currentTarget.value)} />
          </Field>
        )}
        {can?.startAfter && (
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
