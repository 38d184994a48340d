/** What the annotations of deploy tools say about when a Job or CronJob comes to exist. */
import type { Strings } from "../../../model/json.js";

/** Instructions to the tool that applies the object. They concern the Errand now, and not the Jobs that it makes. */
const DIRECTIVE =
  /^([\w.-]+\.)?(helm\.sh|argoproj\.io|fluxcd\.io|k14s\.io|werf\.io|kots\.io|spinnaker\.io|pulumi\.com|config\.kubernetes\.io)\//;

/** Each holds the object back until a moment that the tool picks, if any. */
const HOOKS = ["helm.sh/hook", "argocd.argoproj.io/hook", "werf.io/deploy-on"];
const CONDITIONS: readonly (readonly [key: string, value: RegExp])[] = [
  ["kots.io/when", /^(?!true$)/],
  ["kots.io/exclude", /^(?!false$)/],
  ["config.kubernetes.io/local-config", /^(?!false$)/],
  ["kustomize.toolkit.fluxcd.io/ssa", /^ignore$/i],
  ["kustomize.toolkit.fluxcd.io/reconcile", /^disabled$/i],
];

/** Each has the tool delete the Job and make it again, which runs it again. */
const REPLACERS: readonly (readonly [key: string, value: RegExp])[] = [
  ["argocd.argoproj.io/sync-options", /(Force|Replace)=true/],
  ["kustomize.toolkit.fluxcd.io/force", /^enabled$/i],
  ["kapp.k14s.io/update-strategy", /replace/],
  ["kapp.k14s.io/versioned", /^/],
  ["kapp.k14s.io/nonce", /^/],
  ["strategy.spinnaker.io/recreate", /^true$/],
  ["pulumi.com/replaceUnready", /^true$/],
];

const GATE_CURE = "To hold new pods until it has succeeded, give them the scheduling gate NAME.errand.dev/KEY";

/** How to get each moment back. */
const CURES: readonly (readonly [moment: RegExp, cure: string])[] = [
  [/^(pre-)?install$/, "To run it once, at install, set triggers.once: {}"],
  [
    /^((pre-)?upgrade|(pre)?sync)$/,
    `To run it for each release, set triggers.once.key to a value that changes with what it does, such as the image's tag. Helm's .Release.Revision will not do: Argo CD always renders it as 1. ${GATE_CURE}`,
  ],
  [/^post-install$/, "To run it once, set triggers.once: {}. It then no longer waits for the rest of the release"],
  [
    /^(post-upgrade|postsync)$/,
    "To run it after each upgrade has rolled out, name the workloads in triggers.afterRollout",
  ],
  [
    /delete|rollback|test|fail/,
    "No trigger stands for a deletion, a rollback, a test or a failed sync. Keep the hook, or use errand run",
  ],
];

export function isDirective(key: string): boolean {
  return DIRECTIVE.test(key);
}

/** The annotations, as `key: value`, by which a tool does not simply apply the object. */
export function holdsOn(annotations: Strings): string[] {
  return matching(annotations, [...HOOKS.map((key) => [key, /^/] as const), ...CONDITIONS]);
}

export function hookCures(annotations: Strings): string[] {
  const all = hookMoments(annotations);
  // A key also runs at install, and `once: {}` in its place would never run again.
  const moments = all.filter((each) => !(each.endsWith("install") && all.includes(each.replace("install", "upgrade"))));
  return CURES.filter(([moment]) => moments.some((each) => moment.test(each))).map(([, cure]) => cure);
}

/** Such as `pre-install` or `presync`, sorted. */
export function hookMoments(annotations: Strings): string[] {
  return HOOKS.flatMap((key) => annotations[key]?.toLowerCase().split(",") ?? [])
    .map((each) => each.trim())
    .sort();
}

export function replacersOn(annotations: Strings): string[] {
  return matching(annotations, REPLACERS);
}

/** Without what would hold back or replace the Errand in its turn. */
export function withoutTiming(annotations: Strings): Strings {
  const found = [...holdsOn(annotations), ...replacersOn(annotations)];
  return Object.fromEntries(Object.entries(annotations).filter(([key, value]) => !found.includes(`${key}: ${value}`)));
}

function matching(annotations: Strings, rules: readonly (readonly [string, RegExp])[]): string[] {
  return rules.flatMap(([key, pattern]) => {
    const value = annotations[key];
    return value !== undefined && pattern.test(value) ? `${key}: ${value}` : [];
  });
}
