import { expect, test } from "vitest";
import { isKeptInSync } from "./deploy-marks.js";

const argo = { "argocd.argoproj.io/tracking-id": "shop" };

test.each([
  ["Argo CD's", { annotations: argo }, true],
  ["an older Argo CD's", { labels: { "app.kubernetes.io/instance": "shop" } }, true],
  ["Flux's", { labels: { "kustomize.toolkit.fluxcd.io/name": "apps" } }, true],
  ["Helm's", { annotations: { "meta.helm.sh/release-name": "shop" } }, true],
  ["a hook", { annotations: { ...argo, "argocd.argoproj.io/hook": "PreSync" } }, false],
  ["one with a generated name", { annotations: argo, generateName: "refund-" }, false],
  ["a person's", { labels: { team: "shop" } }, false],
])("whether a deleted object comes back: %s", (_name, metadata, want) => {
  expect(isKeptInSync(metadata)).toBe(want);
});
