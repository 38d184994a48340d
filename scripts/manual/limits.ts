/** The page of limits. Each figure is a constant of the code, or a bound in a CRD. */

import type { z } from "zod";
import { errandCrds } from "../../src/api/errand/crds.js";
import {
  MAX_ATTEMPTS_PER_RUN,
  MAX_SECRET_PARAMETERS,
  MAX_SOURCE_BYTES,
  MAX_VALUE_BYTES,
  MAX_VALUES_BYTES,
} from "../../src/api/errand/limits.js";
import { furikoCrds } from "../../src/api/furiko/crds.js";
import * as furiko from "../../src/api/furiko/limits.js";
import { MAX_ALIASED, MAX_DEPTH } from "../../src/check/documents.js";
import { MAX_MANIFEST_MIB, MAX_PARAMETERS_MIB } from "../../src/cli/files/read.js";
import { MAX_BACKFILL } from "../../src/client/backfill.js";
import { MAX_CATCH_UP } from "../../src/dialects/furiko/definition/schedule.js";
import { MAX_LISTED_JOBS } from "../../src/dialects/furiko/definition/status.js";
import { MAX_WORK_KIB } from "../../src/dialects/keptn/run/work.js";
import { MAX_LOG_TAIL_BYTES, MAX_LOG_TAILS } from "../../src/engine/run/log-tails.js";
import { LONGEST_KEY } from "../../src/engine/run/needs.js";
import { MAX_ATTEMPT_MESSAGES } from "../../src/engine/run/progress.js";
import { LONG_STEP_MESSAGES, SHORT_MESSAGE_LENGTH } from "../../src/engine/run/summary.js";
import { MAX_ONCE_KEYS } from "../../src/engine/triggers/absorb.js";
import { MAX_KEYS } from "../../src/engine/triggers/request-keys.js";
import { MAX_RANGES } from "../../src/engine/triggers/slot-record.js";
import { MAX_DATES } from "../../src/errand/definition/except.js";
import { MAX_ANNOTATION_BYTES } from "../../src/errand/outputs/target.js";
import { STRAY_TTL_MS } from "../../src/errand/run/adapter.js";
import { MAX_COMPILE_COST, MAX_MATCH_COST } from "../../src/errand/run/parameters/pattern.js";
import { MAX_INPUTS } from "../../src/errand/run/problems.js";
import {
  BYTES_PER_ATTEMPT,
  BYTES_PER_STEP,
  MAX_RESULTS_BYTES,
  STATUS_BUDGET_BYTES,
} from "../../src/errand/run/room.js";
import { formatDuration } from "../../src/model/duration.js";
import { MAX_NOTIFICATIONS } from "../../src/model/outbox.js";
import { MAX_OUTPUT_BYTES, MAX_OUTPUT_ENTRIES } from "../../src/model/output.js";
import { MAX_INDEXES, MAX_RESULT_BYTES } from "../../src/model/pipeline.js";
import { MAX_MESSAGE_LENGTH } from "../../src/model/result.js";
import { LOG_LINES_KEPT, LONGEST_LOG_LINE, MOST_DRAWN } from "../../src/server/protocol.js";
import { MAX_SERIES } from "../../src/telemetry/metrics.js";
import { MAX_ATTEMPT_SPANS } from "../../src/telemetry/spans.js";
import { VOLUME_SIZE } from "../../src/workload/collector.js";
import { page, table } from "./markdown.js";

type JsonSchema = z.core.JSONSchema.JSONSchema;

const n = (value: number): string => value.toLocaleString("en");
const size = (bytes: number): string => (bytes % 2 ** 20 === 0 ? `${bytes / 2 ** 20} MiB` : `${bytes / 1024} KiB`);

function inside(schema: JsonSchema | undefined, name: string): JsonSchema | undefined {
  const inner = name === "*" ? schema?.items : schema?.properties?.[name];
  return typeof inner === "object" && !Array.isArray(inner) ? inner : undefined;
}

/** Reads the upper bounds in a kind's spec, by paths such as `outputs.*.versions`. */
function boundsOf(kind: string): (path: string) => string {
  const crd = [...errandCrds(), ...furikoCrds()].find(({ spec }) => spec.names.kind === kind);
  return (path) => {
    const field = ["spec", ...path.split(".")].reduce(inside, crd?.spec.versions[0]?.schema.openAPIV3Schema);
    const bound = field?.maxItems ?? field?.maxProperties ?? field?.maxLength ?? field?.maximum;
    if (bound === undefined) throw new Error(`${kind} has no bound at spec.${path}`);
    return n(bound);
  };
}

const errand = boundsOf("Errand");
const run = boundsOf("ErrandRun");
const policy = boundsOf("ErrandPolicy");
const job = boundsOf("Job");
const jobConfig = boundsOf("JobConfig");

const volume = `from a volume of ${VOLUME_SIZE.replace("Mi", " MiB")}`;

const ERRAND = [
  [
    "Its spec, as JSON",
    `${size(STATUS_BUDGET_BYTES)}, less ${BYTES_PER_ATTEMPT} bytes for each possible attempt, so that status stays under 1 MiB`,
  ],
  ["Inputs: Secrets and ConfigMaps, of any size", n(MAX_INPUTS)],
  ["Errands in `after`", errand("triggers.after")],
  ["Cron expressions", `${errand("triggers.schedule.cron")}, of ${errand("triggers.schedule.cron.*")} characters each`],
  [
    "Excepted days",
    `${errand("triggers.schedule.except.dates")} in \`dates\`, and ${n(MAX_DATES)} lines in the ConfigMap`,
  ],
  ["Workloads in `restart`", errand("restart")],
  ["Workloads in `afterRollout`", errand("triggers.afterRollout")],
  ["Missed slots that are caught up", errand("triggers.schedule.catchUp.limit")],
  ["Locks", errand("concurrency.locks")],
  ["Notification channels", errand("notify")],
  ["`webhook`", `${errand("webhook.match")} entries in \`match\`, and ${errand("webhook.key")} in \`key\``],
  ["A script's `source`", size(MAX_SOURCE_BYTES)],
  ["Parameters", `${errand("parameters")}, of which ${MAX_SECRET_PARAMETERS} secret`],
  ["`approval.count`", errand("approval.count")],
  [
    "`history.logTail`",
    `${errand("history.logTail")} lines. It takes ${size(MAX_LOG_TAILS * MAX_LOG_TAIL_BYTES)} from the spec's limit`,
  ],
  ["Estimated size of its compiled patterns", n(MAX_COMPILE_COST)],
  ["Outputs", `${errand("outputs")}, each with ${errand("outputs.*.versions")} versions`],
  ["An output's labels, and its annotations", `${errand("outputs.*.labels")} and ${errand("outputs.*.annotations")}`],
];

const RUN = [
  ["Indexes", `${n(MAX_INDEXES)}, from ${errand("parallel.matrix")} matrix keys`],
  ["Attempts of an index", `${errand("retry.maxAttempts")}, and ${errand("retry.disruptions")} \`disruptions\` more`],
  ["Indexes times their attempts and `disruptions`", n(MAX_ATTEMPTS_PER_RUN)],
  ["Parameter values", `${size(MAX_VALUE_BYTES)} each, and ${size(MAX_VALUES_BYTES)} in all`],
  ["Entries in `approvals`, void ones included", run("approvals")],
  ["Its `key`", `${run("key")} characters`],
  ["A pattern's size times its value's length, in all", n(MAX_MATCH_COST)],
  ["Output", `${size(MAX_OUTPUT_BYTES)} in ${n(MAX_OUTPUT_ENTRIES)} files, ${volume}`],
  ["Keys from one output file", n(MAX_OUTPUT_ENTRIES)],
  [
    "An output's target, with the keys it already has",
    `${size(MAX_OUTPUT_BYTES)}, and ${size(MAX_ANNOTATION_BYTES)} of annotations`,
  ],
];

const STEPS = [
  [
    "Steps",
    `${errand("steps")}, with names of ${errand("steps.*.name")} characters. Each takes ${size(BYTES_PER_STEP)} from the spec's limit`,
  ],
  [
    "Results",
    `${errand("results")}. Each takes ${size(2 * MAX_RESULT_BYTES)} from the spec's limit, up to ${size(MAX_RESULTS_BYTES)}`,
  ],
  ["A result, or a parallel step's whole array", size(MAX_RESULT_BYTES)],
  ["A run's results, as JSON spells them", "What they took from the spec's limit"],
  ["Keys from `keysFrom`", `${n(MAX_INDEXES)}, of ${LONGEST_KEY} characters each`],
  ["Attempts, over all steps", `${n(MAX_ATTEMPTS_PER_RUN)}, or as many as the spec's limit has room for`],
  ["Outputs", `${errand("steps.*.outputs")} a step, and ${errand("outputs")} in all`],
];

const POLICY = [
  ["Freezes", policy("freezes")],
  [
    "A selector's `matchExpressions`",
    `${policy("selector.matchExpressions")}, with ${policy("selector.matchExpressions.*.values")} values each`,
  ],
];

const KEPT = [
  ["`once` keys that have succeeded", `The last ${n(MAX_ONCE_KEYS)}`],
  ["Request keys of an Errand", `The last ${n(MAX_KEYS)}`],
  ["Slots that have succeeded, for `backfill`", `The newest ${n(MAX_RANGES)} unbroken ranges`],
  ["Log tails of a run", `The newest ${MAX_LOG_TAILS}, at ${size(MAX_LOG_TAIL_BYTES)} each`],
  [
    "Messages in `attempts`",
    `The newest ${MAX_ATTEMPT_MESSAGES}, at ${n(MAX_MESSAGE_LENGTH)} characters each. Every attempt keeps its reason`,
  ],
  ["Messages in `steps`", `${LONG_STEP_MESSAGES} in full, and the others at ${SHORT_MESSAGE_LENGTH} characters`],
  ["Notifications that survive a crash", `An object's newest ${MAX_NOTIFICATIONS}`],
  ["A finished run that has no Errand", `For ${formatDuration(STRAY_TTL_MS)}`],
  [
    "Series of a counter or histogram",
    `${n(MAX_SERIES)}. The rest are added up in one labelled \`otel_metric_overflow\``,
  ],
  ["Attempts in a run's trace", n(MAX_ATTEMPT_SPANS)],
];

const OTHERS = [
  [
    "Furiko",
    "Indexes of a Job",
    `${n(furiko.MAX_INDEXES)}, of ${size(furiko.MAX_INDEX_BYTES)} in all as JSON; ${job("template.parallelism.withMatrix")} matrix keys`,
  ],
  [
    "Furiko",
    "Attempts",
    `${job("template.maxAttempts")} an index, and ${n(furiko.MAX_ATTEMPTS)} for indexes times \`maxAttempts\``,
  ],
  ["Furiko", "Pod template", size(furiko.MAX_TEMPLATE_BYTES)],
  [
    "Furiko",
    "Options of a JobConfig",
    `${jobConfig("option.options")}, with ${jobConfig("option.options.*.select.values")} values each`,
  ],
  [
    "Furiko",
    "Cron expressions of a JobConfig",
    `${jobConfig("schedule.cron.expressions")}, of ${jobConfig("schedule.cron.expressions.*")} characters each`,
  ],
  ["Furiko", "Instants caught up at once", n(MAX_CATCH_UP)],
  ["Furiko", "Entries of `activeJobs`, and of `queuedJobs`", `The oldest ${n(MAX_LISTED_JOBS)}. The totals are exact`],
  ["Keptn", "A task's script and parameters", `${MAX_WORK_KIB} KiB`],
  ["quarks-job", "Output", `${size(MAX_OUTPUT_BYTES)} in all, ${volume}`],
];

const TOOLS = [
  [
    "A file for `errand check` or `errand convert`",
    `${MAX_MANIFEST_MIB} MiB and ${MAX_DEPTH} levels. Its aliases may add ${MAX_ALIASED / 1e6} MB`,
  ],
  ["`--params-file`, `--parameter-file`", `${MAX_PARAMETERS_MIB} MiB`],
  ["Slots in one `errand backfill`", n(MAX_BACKFILL)],
  ["A log in the dashboard", `The last ${n(LOG_LINES_KEPT)} lines, each cut at ${n(LONGEST_LOG_LINE)} characters`],
  ["The dashboard's graph", `${MOST_DRAWN.nodes} nodes and ${MOST_DRAWN.edges} edges`],
];

export function limitsPage(): string {
  const head = ["What", "At most"];
  return page("Limits", "scripts/manual/limits.ts", [
    "Past a limit, `kubectl apply` is refused, the Errand is `Stalled` or the run fails, and the message names the limit.\n" +
      "[The reference](reference.md) has the lengths and ranges of single fields, and [the benchmark](performance.md#tenants)\n" +
      "measures the operator at these limits. [Security](security.md#one-namespace-against-the-rest) says how namespaces share\n" +
      "its requests.",
    ...["## An Errand", table(head, ERRAND)],
    ...["## A run", table(head, RUN)],
    ...["## Steps", table(head, STEPS)],
    ...["## An ErrandPolicy", table(head, POLICY)],
    ...["## What is kept", "These refuse nothing.", table(["What", "Kept"], KEPT)],
    ...["## The other APIs", table(["API", ...head], OTHERS)],
    "A Furiko Job's status stays under 1 MiB. Where it would not, `status.tasks` loses its messages, nodes and container\n" +
      "states, and then its oldest entries; `createdTasks` still has their number.",
    ...["## The command line and the dashboard", table(head, TOOLS)],
    "## What is not limited",
    "Errand does not limit how many objects a namespace has. The operator holds each definition's spec and each kept run's\n" +
      "parameters, and the frozen work of each run under way. To bound those, give the namespace a ResourceQuota on\n" +
      "`count/errands.errand.dev` and `count/errandruns.errand.dev`. [Sizing](performance.md#sizing) gives the cost of each.",
  ]);
}
