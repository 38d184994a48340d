import { z } from "zod";
import { age, atomic, buildCrd, type Crd, type PrinterColumn } from "../crd.js";
import { policySpec, policyStatus } from "./errand-policy.js";
import { setSpec, setStatus } from "./errand-set.js";
import { errandPolicies, errandRuns, errandSets, errands } from "./resources.js";
import { errandRunSpec } from "./run-spec.js";
import { errandSpec } from "./spec.js";
import { errandStatus, runStatus } from "./status.js";

// The status defaults make `helm --wait` and other kstatus readers wait for the operator's first word.
export const errandSchema = z
  .object({
    spec: errandSpec.describe("What runs, and when."),
    status: atomic(errandStatus).prefault({}).describe("Written by the operator."),
  })
  .describe("Work that runs and ends: when asked, once, on a schedule, after another errand, or when inputs change.");

export const errandRunSchema = z
  .object({
    spec: errandRunSpec.describe("Which errand to run. Immutable but for cancel and approvals."),
    status: atomic(runStatus).prefault({}).describe("Written by the operator."),
  })
  .describe("One run of an Errand. Create one to ask for a run.");

export const errandPolicySchema = z
  .object({
    spec: policySpec.describe("Which errands it is for, and what holds for them."),
    status: atomic(policyStatus).prefault({}).describe("Written by the operator."),
  })
  .describe("A limit across namespaces, and times at which nothing starts.");

export const errandSetSchema = z
  .object({
    spec: setSpec.describe("Which Errand to keep, and where."),
    status: atomic(setStatus).prefault({}).describe("Written by the operator."),
  })
  .describe("Keeps an Errand of its name in each namespace that matches. Needs the chart's sets.enabled.");

const ready = (field: string): string => `.status.conditions[?(@.type=="Ready")].${field}`;

const errandColumns: readonly PrinterColumn[] = [
  { name: "Ready", type: "string", jsonPath: ready("status") },
  { name: "Reason", type: "string", jsonPath: ready("reason") },
  { name: "Last Run", type: "string", jsonPath: ".status.lastRun.phase" },
  { name: "Last Success", type: "date", jsonPath: ".status.lastSuccessTime" },
  // A date column shows a time in the future as <invalid>.
  { name: "Next", type: "string", jsonPath: ".status.nextScheduleTime" },
  age,
  { name: "Active", type: "integer", jsonPath: ".status.active", priority: 1 },
  { name: "Queued", type: "integer", jsonPath: ".status.queued", priority: 1 },
  { name: "Message", type: "string", jsonPath: ready("message"), priority: 1 },
];

const runColumns: readonly PrinterColumn[] = [
  { name: "Errand", type: "string", jsonPath: ".spec.errand" },
  { name: "Cause", type: "string", jsonPath: ".status.cause.type" },
  { name: "Phase", type: "string", jsonPath: ".status.phase" },
  { name: "Reason", type: "string", jsonPath: ".status.reason" },
  { name: "Started", type: "date", jsonPath: ".status.startTime" },
  age,
  { name: "Message", type: "string", jsonPath: ".status.message", priority: 1 },
];

const policyColumns: readonly PrinterColumn[] = [
  { name: "Ready", type: "string", jsonPath: ready("status") },
  { name: "Frozen", type: "string", jsonPath: '.status.conditions[?(@.type=="Frozen")].status' },
  { name: "Limit", type: "integer", jsonPath: ".spec.limit" },
  { name: "Active", type: "integer", jsonPath: ".status.installs[0].active" },
  { name: "Queued", type: "integer", jsonPath: ".status.installs[0].queued" },
  age,
];

const setColumns: readonly PrinterColumn[] = [
  { name: "Ready", type: "string", jsonPath: ready("status") },
  { name: "Namespaces", type: "integer", jsonPath: ".status.namespaces" },
  { name: "Failing", type: "integer", jsonPath: ".status.failing" },
  { name: "Suspended", type: "integer", jsonPath: ".status.suspended" },
  { name: "Conflicts", type: "integer", jsonPath: ".status.conflicts" },
  age,
  { name: "Message", type: "string", jsonPath: ready("message"), priority: 1 },
];

export function errandCrds(): Crd[] {
  // kubectl tries categories first, so one named `errand` would break `kubectl get errand NAME`.
  const categories = ["errand-all"];
  const name = "v1";
  return [
    buildCrd(errands, [{ name, schema: errandSchema, columns: errandColumns }], { categories }),
    buildCrd(errandRuns, [{ name, schema: errandRunSchema, columns: runColumns }], {
      categories,
      shortNames: ["erun"],
    }),
    // In no category, since tenants may not list these.
    buildCrd(errandPolicies, [{ name, schema: errandPolicySchema, columns: policyColumns }]),
    buildCrd(errandSets, [{ name, schema: errandSetSchema, columns: setColumns }]),
  ];
}
