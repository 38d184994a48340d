/** Safeguards whose removal the simulator must notice. They are found by name, wherever they are declared. */
import { readFile } from "node:fs/promises";
import type { STRESSES } from "./faults.js";

/** Takes the real function or method, and gives its stand-in. It is sent as text, so it can use nothing around it. */
type Removal = (real) => unknown;

interface Safeguard {
  /** By `function` or `Class.method`. */
  readonly without: Record<string, Removal>;
  /** Those that need it, so that the search is short however many others there are. */
  readonly workloads: string;
  /** What it guards against, if that is rare. */
  readonly stress?: readonly (typeof STRESSES)[number][];
  /** The violation, so that a failure for another reason does not count. */
  readonly caughtAs: RegExp;
}

const nothing: Removal = () => () => undefined;
const unchanged: Removal = () => (first) => first;

export const SAFEGUARDS: Record<string, Safeguard> = {
  "names that follow from what they are for": {
    without: {
      "Writer.ensure": (real) =>
        async function (resource, manifest, ...rest) {
          const made = await real.call(this, resource, manifest, ...rest);
          const metadata = { ...manifest.metadata, name: `${manifest.metadata.name}x` };
          return made.created ? made : real.call(this, resource, { ...manifest, metadata }, ...rest);
        },
    },
    workloads: "changes",
    stress: ["lost reply", "lag"],
    caughtAs: /P[13]: /,
  },
  "reading our own writes": {
    without: { "Cache.observe": nothing },
    workloads: "requests,changes",
    stress: ["lag"],
    caughtAs: /P[13]: /,
  },
  "the leader's check of its Lease": {
    without: { "Election.assertLeading": nothing },
    workloads: "requests",
    stress: ["freeze at a request"],
    caughtAs: /Leadership: /,
  },
  "holding gates while a start is in doubt": {
    without: {
      "GateQueues.place": (real) =>
        function (id, place, elapsed) {
          const unheld = place.reservedFor ? { ...place, state: "blocked", reservedFor: undefined } : place;
          return real.call(this, id, unheld, elapsed);
        },
    },
    workloads: "requests",
    stress: ["lost reply"],
    caughtAs: /P3: /,
  },
  "waiting for upstreams": {
    without: { influenceOf: () => () => "settled" },
    workloads: "chains",
    caughtAs: /Chains: /,
  },
  "holding the followers of a failure": {
    without: { influenceOf: (real) => (facts, now) => real(facts, now).replace("failed", "settled") },
    workloads: "chains",
    caughtAs: /Chains: /,
  },
  "reading cursors from the runs": {
    without: { noteCreated: unchanged },
    workloads: "changes",
    caughtAs: /P1: .* repeats/,
  },
  "one run for all that is due": {
    without: { sharedRun: nothing },
    workloads: "changes,chains,onceKeys",
    caughtAs: /P1: /,
  },
  "doubting an exit 0 after a deletion": {
    without: { stoppedByDeletion: nothing },
    workloads: "steps",
    stress: ["deletePod"],
    caughtAs: /P1: .* (no task|false success)|before step .* had done its work/,
  },
  "releasing the pods of a run that is gone": {
    without: { releaseOrphan: () => async () => {} },
    workloads: "quarksJobs",
    caughtAs: /Liveness: /,
  },
  "waking the pods of a run that goes": {
    without: { wakeWorkloadsOf: nothing },
    workloads: "quarksJobs",
    caughtAs: /Liveness: /,
  },
  "storing outputs before a success": { without: { attemptToSave: nothing }, workloads: "requests", caughtAs: /P5: / },
  "waiting for a pod to end before its run does": {
    without: { conclusion: () => (state) => state.ending, "GateQueues.occupy": nothing },
    workloads: "requests",
    stress: ["deletePod"],
    caughtAs: /P3: |which it needs, was live/,
  },
  "taking all gates at once": {
    without: {
      admit:
        (real) =>
        (run, ...rest) =>
          real({ ...run, gates: run.gates.slice(0, 1) }, ...rest),
    },
    workloads: "requests",
    caughtAs: /P3: /,
  },
  "waiting for the steps that a step needs": {
    without: { lineageOf: (real) => (needed) => ({ ...real(needed), unfinished: undefined }) },
    workloads: "steps",
    caughtAs: /Steps: /,
  },
  "resuming a run only once": {
    without: { soleRight: () => () => ({ kind: "ok" }), takingRight: nothing },
    workloads: "steps",
    caughtAs: /Steps: /,
  },
  "holding a pod until its key has succeeded": {
    without: { whyGated: nothing },
    workloads: "onceKeys",
    caughtAs: /Gates: /,
  },
  "patching a workload once for an attempt": {
    without: { awaitsPatch: () => (attempt) => attempt.notes?.restart !== undefined },
    workloads: "restarts",
    caughtAs: /Restarts: /,
  },
  "voiding approvals when the work changes": {
    without: {
      tally:
        (real) =>
        (run, demand, proposal, ...rest) => {
          const { approval } = run.state;
          const state = { ...run.state, approval: approval && { ...approval, digest: proposal?.digest } };
          return real({ ...run, state }, demand, proposal, ...rest);
        },
    },
    workloads: "runbooks",
    caughtAs: /Approvals: /,
  },
  "one run for a key": { without: { whyDuplicate: nothing }, workloads: "runbooks", caughtAs: /Keys: / },
  "showing a handler the failures of all that it needs": {
    without: { including: (real) => (state, step, lineage) => real(state, step, { ...lineage, failed: undefined }) },
    workloads: "combined",
    caughtAs: /skipped step \S+ \(NothingFailed\), which must run|must not run, as .*NeedFailed/,
  },
  "keeping the run that a queued resume needs": {
    without: { isRetained: (real) => (hold, facts) => real(hold, { ...facts, resumed: false }) },
    workloads: "combined",
    caughtAs: /Resuming: .* was pruned while/,
  },
  "skipping a slot that lies in a freeze": {
    without: {
      decideAdmission:
        (real) =>
        ({ run, ...facts }) =>
          real({ ...facts, run: { ...run, trigger: { ...run.trigger, slot: undefined } } }),
    },
    workloads: "combined",
    caughtAs: /Policies: .* a slot that lies in a freeze/,
  },
  "heeding a rejection or an expiry once a run is approved": {
    without: {
      decideAdmission: (real) => (facts) => {
        const { controls, run } = facts;
        if (!(run.state.approval?.by.length >= controls.approval?.count)) return real(facts);
        const approval = { ...controls.approval, rejectedBy: undefined, expiresAt: facts.now + 1e9 };
        return real({ ...facts, controls: { ...controls, approval } });
      },
    },
    workloads: "combined",
    caughtAs: /Approvals: .* started after it (was rejected|had expired)/,
  },
  "failing a child that can never start": {
    without: { whyDeadlocked: nothing },
    workloads: "combined",
    stress: ["calls"],
    caughtAs: /Liveness: /,
  },
  "lending a run's locks to its child": {
    without: { withLoans: unchanged },
    workloads: "combined",
    stress: ["calls"],
    caughtAs: /Liveness: |Promptness: /,
  },
  "resuming the children of a resumed run": {
    without: { childrenToResume: () => () => ({ kind: "ok" }) },
    workloads: "combined",
    stress: ["calls", "features"],
    caughtAs: /afresh, although/,
  },
  "counting a step's approvals": {
    without: {
      decideApproval:
        (real) =>
        (step, plan, ...rest) =>
          real(step, { ...plan, count: 1 }, ...rest),
    },
    workloads: "combined",
    stress: ["features"],
    caughtAs: /Approvals: .* (went on with step|which was not approved|of a run above it)/,
  },
  "waking for a deadline": {
    without: { "RequeueTimers.set": nothing },
    workloads: "schedules",
    caughtAs: /Liveness: |never ran|slots, but/,
  },
  "writing a status only if it differs": {
    without: {
      "Writer.setStatus": (real) =>
        function (resource, object, ...rest) {
          return real.call(this, resource, { ...object, status: null }, ...rest);
        },
    },
    workloads: "policies",
    caughtAs: /P7: /,
  },
};

/** An esbuild plugin. In the program that it builds, the variable WITHOUT names the safeguard to take out. */
export const removable = {
  name: "removable safeguards",
  setup(build) {
    const removals = Object.entries(SAFEGUARDS).flatMap(([safeguard, { without }]) =>
      Object.entries(without).map(([symbol, removal]) => ({ safeguard, symbol, removal, found: 0 })),
    );
    build.onLoad({ filter: /[\\/]src[\\/].*\.ts$/ }, async ({ path }) => {
      let contents = await readFile(path, "utf8");
      for (const each of removals) {
        const [name, method] = each.symbol.split(".");
        if (!new RegExp(`^(export )?(async )?(function|class) ${name}\\b`, "m").test(contents)) continue;
        each.found++;
        const target = method ? `${name}.prototype.${method}` : name;
        contents += `\nif (process.env.WITHOUT === ${JSON.stringify(each.safeguard)}) ${target} = (${each.removal})(${target});`;
      }
      return { contents, loader: "ts" };
    });
    build.onEnd(() => ({
      errors: removals
        .filter(({ found }) => found !== 1)
        .map(({ symbol, found }) => ({ text: `${symbol} is declared ${found} times in src/, not once` })),
    }));
  },
};
