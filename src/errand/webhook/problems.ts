/** The faults in `spec.webhook` that its schema cannot see. */
import type { ErrandSpec } from "../../api/errand/spec.js";
import { own } from "../../model/json.js";
import { because, type FieldError, fieldError, type Reason, truncate } from "../../model/result.js";
import { defaultOf } from "../run/parameters/resolve.js";

export const HEADER = "header:";
/** An Errand's author must not be able to guess at these by `match`. */
export const CREDENTIAL_HEADERS = ["authorization", "proxy-authorization", "cookie", "x-gitlab-token"];

export function webhookProblem(spec: ErrandSpec): Reason | undefined {
  const [error] = spec.webhook ? [...matchProblems(spec), ...parameterProblems(spec), ...replaceProblem(spec)] : [];
  return error && because("InvalidWebhook", error);
}

function matchProblems({ webhook }: ErrandSpec): FieldError[] {
  return Object.entries(webhook?.match ?? {}).flatMap(([place, wanted]) => {
    const fault = (detail: string): FieldError =>
      fieldError("spec.webhook.match", `${JSON.stringify(place.slice(0, 100))} ${detail}`);
    if (
      place.startsWith(HEADER)
        ? !/^[-\w]+$/.test(place.slice(HEADER.length))
        : !/^(\/|$)/.test(place) || /~(?![01])/.test(place)
    )
      return fault("must be a JSON pointer, such as /status, or header:NAME");
    if (CREDENTIAL_HEADERS.some((name) => HEADER + name === place.toLowerCase()))
      return fault("holds a credential, which the server checks itself. Remove it");
    const values: unknown[] = [wanted].flat();
    const isExact = (value: unknown): boolean =>
      ["string", "boolean"].includes(typeof value) || Number.isSafeInteger(value);
    return values.length > 0 && values.every(isExact)
      ? []
      : fault(
          'must have text, a whole number or a boolean, or a list of them; put quotes around a value such as "3.10"',
        );
  });
}

function parameterProblems({ webhook, parameters = [] }: ErrandSpec): FieldError[] {
  const given = Object.keys(webhook?.parameters ?? {}).flatMap((name) => {
    const declared = parameters.find((parameter) => parameter.name === name);
    const field = `spec.webhook.parameters.${truncate(name, 63)}`;
    if (!declared) return fieldError(field, "there is no such parameter. Declare it in spec.parameters");
    return declared.type === "secret"
      ? fieldError(field, "a webhook cannot give a secret parameter. Mount a Secret instead")
      : [];
  });
  const lacking = parameters
    .filter((it) => it.required && defaultOf(it) === "" && own(webhook?.parameters, it.name) === undefined)
    .map(({ name, type }) =>
      type === "secret"
        ? fieldError(
            "spec.webhook",
            `the secret parameter ${name} is required, and a webhook cannot give one. Mount a Secret instead`,
          )
        : fieldError("spec.webhook.parameters", `${name} is required. Give it a pointer here, or a default`),
    );
  return [...given, ...lacking];
}

function replaceProblem({ webhook, concurrency }: ErrandSpec): FieldError[] {
  return webhook?.each !== undefined && concurrency.policy === "Replace"
    ? [
        fieldError(
          "spec.webhook.each",
          "the runs of one delivery would replace each other. Choose another concurrency.policy",
        ),
      ]
    : [];
}

export function webhookWarnings({ webhook }: ErrandSpec): FieldError[] {
  return webhook?.each !== undefined && !webhook.key
    ? [
        fieldError(
          "spec.webhook.key",
          "without it, an item that comes again in another delivery runs again. For Alertmanager, set [/fingerprint, /startsAt]",
        ),
      ]
    : [];
}
