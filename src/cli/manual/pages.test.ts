import { expect, test } from "vitest";
import { NoConnection, NotFound, NotInstalled, UserError } from "../../client/errors.js";
import { ApiError, NetworkError } from "../../kube/errors.js";
import { ErrandError } from "../../library/errors.js";
import { hintFor } from "./pages.js";

const forbidden = (message: string): ApiError => new ApiError(403, { message });

test.each<[name: string, command: string, error: Error, page?: string]>([
  ["no CRDs", "list", new NotInstalled(), "tasks/install.md"],
  ["no kubeconfig", "list", new NoConnection(), "cli.md#connecting"],
  ["no answer, whatever the command", "backfill", new NetworkError(), "cli.md#connecting"],
  ["refused credentials", "run", new ApiError(401), "cli.md#connecting"],
  ["a missing right", "run", forbidden('cannot create resource "errandruns"'), "cli.md#permissions"],
  ["a full quota", "run", forbidden("exceeded quota")],
  ["a bad token", "history", new ErrandError("Unauthenticated", ""), "server.md#let-a-program-start-one-errand"],
  ["a missing verb", "logs", new ErrandError("Forbidden", ""), "server.md#who-may-do-what"],
  ["a rule of the command", "approve", new UserError(), "runbooks.md"],
  ["a CronJob that stays", "takeover cronjob", new Error(), "cronjobs.md"],
  ["a misspelt name", "approve", new NotFound("")],
  ["a refusal that says it all", "run", new UserError()],
])("the page for %s", (_name, command, error, page) => {
  expect(hintFor(command, error)).toBe(page ? ` (see docs/${page} in Errand's source)` : "");
});
