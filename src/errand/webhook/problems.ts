/** The faults in `spec.webhook` that its schema cannot see. */
import type { ErrandSpec } from "../../api/errand/spec.js";
import { own } from "../../model/json.js";
import type { Reason } from "../../model/result.js";
import { defaultOf } from "../run/parameters.js";

export const HEADER = "header:";
/** An Errand's author must not be able to guess at these by `match`. */
export const CREDENTIAL_HEADERS = ["authorization", "proxy-authorization", "cookie", "x-gitlab-token"];

export function webhookProblem(spec: ErrandSpec): Reason | undefined {
  const [message] = spec.webhook ? [...matchProblems(spec), ...parameterProblems(spec), ...replaceProblem(spec)] : [];
  return message === undefined ? undefined : { reason: "InvalidWebhook", message };
}

function matchProblems({ webhook }: ErrandSpec): string[] {
  return Object.entries(webhook?.match ?? {}).flatMap(([place, wanted]) => {
    const field = `spec.webhook.match: ${JSON.stringify(place.slice(0, 100))}`;
    if (
      place.startsWith(HEADER)
        ? !/^[-\w]+$/.test(place.slice(HEADER.length))
        : !/^(\/|$)/.test(place) || /~(?![01])/.test(place)
    )
      return `${field} must be a JSON pointer, such as /status, or header:NAME`;
    if (CREDENTIAL_HEADERS.some((name) => HEADER + name === place.toLowerCase()))
      return `${field} holds a credential, which the server checks itself. Remove it`;
    const values: unknown[] = [wanted].flat();
    const isExact = (value: unknown): boolean =>
      ["string", "boolean"].includes(typeof value) || Number.isSafeInteger(value);
    return values.length > 0 && values.every(isExact)
      ? []
      : `${field} must have text, a whole number or a boolean, or a list of them; put quotes around a value such as "3.10"`;
  });
}

function parameterProblems({ webhook, parameters = [] }: ErrandSpec): string[] {
  const given = Object.keys(webhook?.parameters ?? {}).flatMap((name) => {
    const declared = parameters.find((parameter) => parameter.name === name);
    const field = `spec.webhook.parameters.${name.slice(0, 63)}`;
    if (!declared) return `${field}: there is no such parameter. Declare it in spec.parameters`;
    return declared.type === "secret"
      ? `${field}: a webhook cannot give a secret parameter. Mount a Secret instead`
      : [];
  });
  const lacking = parameters
    .filter((it) => it.required && defaultOf(it) === "" && own(webhook?.parameters, it.name) === undefined)
    .map(({ name, type }) =>
      type === "secret"
        ? `spec.webhook: the secret parameter ${name} is required, and a webhook cannot give one. Mount a Secret instead`
        : `spec.webhook.parameters: ${name} is required. Give it a pointer here, or a default`,
    );
  return [...given, ...lacking];
}

function replaceProblem({ webhook, concurrency }: ErrandSpec): string[] {
  return webhook?.each !== undefined && concurrency.policy === "Replace"
    ? ["spec.webhook.each: the runs of one delivery would replace each other. Choose another concurrency.policy"]
    : [];
}

export function webhookWarnings({ webhook }: ErrandSpec): string[] {
  return webhook?.each !== undefined && !webhook.key
    ? [
        "spec.webhook.key: without it, an item that comes again in another delivery runs again. For Alertmanager, set [/fingerprint, /startsAt]",
      ]
    : [];
}
