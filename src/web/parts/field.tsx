/** Form fields. The server checks the values, by the same rules as the operator. */
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import type { Parameter } from "../../client/types.js";
import { sentence } from "../../client/words.js";
import { joinChoices, splitChoices } from "../../model/choices.js";

interface FieldProps {
  readonly id: string;
  readonly label: string;
  readonly hint: string;
  readonly required?: boolean;
  readonly children: ComponentChildren;
}

interface ParameterProps {
  readonly parameter: Parameter;
  readonly value: string;
  /** Stands out below the field. */
  readonly remark?: string;
  onChange(value: string): void;
}

const FORMS: Partial<Record<Parameter["type"], string>> = {
  secret: "It is sealed for this run, and never shown again",
  integer: "A whole number",
  date: "Such as 2027-01-31 or 2027-01-31T09:00:00Z",
};

export function Field({ id, label, hint, required, children }: FieldProps): JSX.Element {
  return (
    <div class="field">
      <div>
        <label for={id}>{label}</label> {required && <span class="soft">required</span>}
      </div>
      {children}
      {hint && (
        <p id={`${id}-hint`} class="soft">
          {hint}
        </p>
      )}
    </div>
  );
}

export function ParameterField(props: ParameterProps): JSX.Element {
  const { name, type, required, description, pattern } = props.parameter;
  const hints = [description, FORMS[type]].flatMap((hint) => (hint ? sentence(hint) : []));
  if (pattern) hints.push(`Must match ${pattern}`);
  const id = `parameter-${name}`;
  return (
    <Field id={id} label={name} hint={hints.join(" ")} required={required}>
      <Control id={id} {...props} />
      {props.remark && <p class="remark warn">{sentence(props.remark)}</p>}
    </Field>
  );
}

function Control({ id, parameter, value, onChange }: ParameterProps & { id: string }): JSX.Element {
  const { type, required, allowCustom } = parameter;
  const options = type === "boolean" ? ["true", "false"] : (parameter.values ?? []);
  const common = { id, value, required, "aria-describedby": `${id}-hint` };
  const onInput = ({ currentTarget }: { currentTarget: { value: string } }): void => onChange(currentTarget.value);

  if (type === "choices") return <Choices id={id} parameter={parameter} value={value} onChange={onChange} />;
  if (type === "boolean" || (type === "choice" && !allowCustom)) {
    return (
      <select {...common} onChange={onInput}>
        {[...new Set([parameter.default ?? "", value, ...options])].map((option) => (
          <option key={option} value={option}>
            {option || "Not set"}
          </option>
        ))}
      </select>
    );
  }
  if (type === "secret") return <input {...common} type="password" autocomplete="new-password" onInput={onInput} />;
  // A one-line input would drop the line breaks of what is pasted into it.
  if (type === "string")
    return <textarea {...common} rows={1} spellcheck={false} onInput={onInput} onKeyDown={submitOnEnter} />;
  return (
    <>
      <input {...common} list={options.length > 0 ? `${id}-options` : undefined} autocomplete="off" onInput={onInput} />
      <datalist id={`${id}-options`}>
        {options.map((option) => (
          <option key={option} value={option} />
        ))}
      </datalist>
    </>
  );
}

function Choices({ id, parameter, value, onChange }: ParameterProps & { id: string }): JSX.Element {
  const { name, values = [], allowCustom } = parameter;
  const [ticked, setTicked] = useState<readonly string[]>(() => splitChoices(value));
  const [boxes] = useState(() => [...new Set([...values, ...ticked])]);
  const [others, setOthers] = useState("");
  const choose = (ticked: readonly string[], others: string): void => {
    setTicked(ticked);
    setOthers(others);
    onChange(joinChoices([...new Set([...ticked, ...others.split("\n").filter(Boolean)])]));
  };
  const toggle = (box: string): void =>
    choose(
      boxes.filter((other) => ticked.includes(other) !== (other === box)),
      others,
    );
  return (
    <>
      <fieldset id={id} class="choices" aria-label={name}>
        {boxes.map((box) => (
          <label key={box}>
            <input type="checkbox" checked={ticked.includes(box)} onChange={() => toggle(box)} />
            {box}
          </label>
        ))}
      </fieldset>
      {allowCustom && (
        <textarea
          aria-label={`Other values of ${name}`}
          placeholder="Other values, one a line"
          rows={1}
          spellcheck={false}
          value={others}
          onInput={({ currentTarget }) => choose(ticked, currentTarget.value)}
        />
      )}
    </>
  );
}

/** Otherwise the habit of pressing Enter would end a value with an unseen line break. Shift+Enter makes one. */
function submitOnEnter(event: KeyboardEvent & { currentTarget: HTMLTextAreaElement }): void {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.currentTarget.form?.requestSubmit();
}
