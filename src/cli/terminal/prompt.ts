import { confirm, isCancel, multiselect, password, select, text } from "@clack/prompts";
import { whatIsUndone, whyAsked } from "../../client/run-words.js";
import type { Parameter, Values } from "../../client/types.js";
import type { RedoChoice } from "../../dialects/contract/client-adapter.js";
import type { Signature } from "../../library/link.js";
import { joinChoices } from "../../model/choices.js";
import { render } from "./print.js";

/** Asks for each required parameter that has no value. Undefined if the user gives up. */
export async function askForMissing(
  { parameters, refusalOf }: Signature,
  given: Values,
  only?: Parameter["type"],
): Promise<Values | undefined> {
  let values = given;
  for (const parameter of parameters) {
    const { name, required } = parameter;
    if (parameter.type !== (only ?? parameter.type)) continue;
    if (!required || parameter.default !== undefined || Object.hasOwn(values, name)) continue;
    const validate = (value = ""): string | undefined => {
      const refusal = refusalOf?.(name, { ...values, [name]: value });
      return refusal && render(refusal, false);
    };
    const answer = await ask(parameter, validate);
    if (isCancel(answer)) return undefined;
    values = { ...values, [name]: Array.isArray(answer) ? joinChoices(answer) : String(answer) };
  }
  return values;
}

function ask(
  parameter: Parameter,
  validate: (value?: string) => string | undefined,
): Promise<string | string[] | symbol> {
  const { name, type, description, allowCustom } = parameter;
  const common = { message: render(description ? `${name}: ${description}` : name, false), output: process.stderr };
  if (type === "secret") return password({ ...common, validate });
  const values = type === "boolean" ? ["true", "false"] : allowCustom ? undefined : parameter.values;
  if (!values) return text({ ...common, validate });
  const options = values.map((value) => ({ value, label: render(value, false) }));
  return type === "choices" ? multiselect({ ...common, options }) : select({ ...common, options });
}

/** No answer is the default, so that Enter alone does not say that nothing was taken back. Undefined if the user gives up. */
export async function askForRedo(choice: RedoChoice): Promise<string[] | undefined> {
  const message = [whyAsked(choice), whatIsUndone(choice), "Which steps must run again?"].filter(Boolean).join(". ");
  const options = [
    ...choice.kept.map((step) => ({ value: step, label: render(step, false) })),
    { value: "", label: choice.undone.length > 0 ? "No other step" : "No step" },
  ];
  const answer = await multiselect({
    message: render(message, false),
    options,
    required: true,
    output: process.stderr,
  });
  return isCancel(answer) ? undefined : answer.filter(Boolean);
}

export async function agrees(message: string): Promise<boolean> {
  return (await confirm({ message, initialValue: false, output: process.stderr })) === true;
}
