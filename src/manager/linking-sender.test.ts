import { expect, test } from "vitest";
import { withLink } from "./linking-sender.js";

const source = "/apis/errand.dev/v1/namespaces/shop/errands/backup";
const linked = (url) => ({ data: { url }, text: `Failed\n${url}` });

test.each([
  ["a run", { source, subject: "backup-1" }, linked("https://errand.example.com/runs/errand/shop/backup-1")],
  ["an errand", { source }, linked("https://errand.example.com/errands/errand/shop/backup")],
  ["nothing for another dialect", { source: "keptn.sh" }, {}],
])("links %s", (_name, given, want) => {
  const notification = { data: {}, text: "Failed", ...given };
  expect(withLink(notification, "https://errand.example.com")).toEqual({ ...notification, ...want });
});
