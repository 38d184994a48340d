/** The spec of an ErrandRun. */
import { z } from "zod";
import { listSet, onEdit, type Rule, withRules } from "../crd.js";
import { objectName, time } from "./fields.js";
import { MAX_APPROVALS, MAX_STEPS } from "./limits.js";
import { parameterValues, sealedValues } from "./parameters.js";
import { stepName } from "./steps.js";

export type ErrandRunSpec = z.output<typeof errandRunSpec>;

const person = z.string().max(512);

/** What is asked for. None of it can change. */
const request = {
  errand: objectName.describe("The Errand to run, in this namespace."),
  parameters: parameterValues.optional().describe("Values for the Errand's parameters, as strings."),
  sealedParameters: sealedValues.optional().describe("Values for its secret parameters, which the client has sealed."),
  key: z.string().min(1).max(253).optional().describe("Requests with one key make one run."),
  resume: objectName
    .optional()
    .describe("A Failed or Canceled run to carry on from. What succeeded in it is not run again."),
  redo: listSet(z.array(stepName).max(MAX_STEPS))
    .optional()
    .describe(
      "With resume: steps to run again although they succeeded. Needed, even if [], once a handler without undoes has started.",
    ),
  startAfter: time.optional().describe("The run stays queued until this time."),
  scheduledTime: time.optional().describe("Its ERRAND_SCHEDULED_AT; rerun fills it in. It uses up no slot."),
  backfill: z.boolean().optional().describe("It makes up the slot at scheduledTime, and lets every other run pass."),
  overrideFreeze: z.boolean().optional().describe("It starts during a freeze."),
  requestedBy: person.optional().describe("Who asked. The CLI fills it in."),
  parent: z
    .strictObject({
      name: objectName.describe("Its name."),
      uid: z.string().max(64).describe("Its UID."),
      step: stepName.describe("Its errand step."),
    })
    .optional()
    .describe("The run that this one is a child of. Only the operator sets it."),
  note: z.string().max(1024).optional().describe("Why, for people."),
};

const approval = z.strictObject({
  by: person.min(1).describe("Who approves."),
  digest: z.string().min(1).max(64).describe("The status.approval.digest of what they approve."),
  step: stepName.optional().describe("The step whose approval has that digest. Absent for the run's own."),
});

const fields = z.strictObject({
  ...request,
  cancel: z.boolean().default(false).describe("Set it to true to stop the run. It cannot be set back."),
  canceledBy: person.optional().describe("Who set cancel. The CLI fills it in."),
  approvals: z.array(approval).max(MAX_APPROVALS).optional().describe("errand approve adds one. None can be removed."),
  rejectedBy: person.min(1).optional().describe("Who rejected it, while it or a step waited for approval."),
});

/** Stated on the parent, because a field's own rule is not checked when the field is added or removed. */
function unchanged(field: string): Rule<unknown> {
  return {
    rule: `has(self.${field}) ? has(oldSelf.${field}) && self.${field} == oldSelf.${field} : !has(oldSelf.${field})`,
    message: `${field} cannot be changed; create another ErrandRun`,
  };
}

function setOnce(field: string): Rule<unknown> {
  return {
    rule: `!has(oldSelf.${field}) || (has(self.${field}) && self.${field} == oldSelf.${field})`,
    message: `${field} cannot be changed once it is set`,
  };
}

const places = Array.from({ length: MAX_APPROVALS }, (_, place) => place).join(", ");

const edits = [
  ...Object.keys(request).map(unchanged),
  ...["canceledBy", "rejectedBy"].map(setOnce),
  { rule: "self.cancel || !oldSelf.cancel", message: "cancel cannot be undone; create another ErrandRun" },
  {
    rule: `!has(oldSelf.approvals) || (has(self.approvals) && size(self.approvals) >= size(oldSelf.approvals) && [${places}].all(i, i >= size(oldSelf.approvals) || (self.approvals[i].by == oldSelf.approvals[i].by && self.approvals[i].digest == oldSelf.approvals[i].digest && (has(self.approvals[i].step) ? has(oldSelf.approvals[i].step) && self.approvals[i].step == oldSelf.approvals[i].step : !has(oldSelf.approvals[i].step)))))`,
    message: "approvals can only be added to, at the end",
  },
];

export const errandRunSpec = withRules(
  fields,
  onEdit(
    "self == oldSelf",
    "the only edits are to set cancel, canceledBy and rejectedBy once, and to add approvals at the end",
    edits,
  ),
  {
    rule: "!has(self.resume) || !has(self.parameters)",
    message: "a run that resumes another has that run's parameters; remove parameters",
    holds: (self) => self.resume === undefined || self.parameters === undefined,
  },
  {
    rule: "!has(self.redo) || has(self.resume)",
    message: "redo names steps of the run that is resumed; set resume, or remove redo",
    holds: (self) => self.redo === undefined || self.resume !== undefined,
  },
  {
    rule: "!has(self.backfill) || !self.backfill || has(self.scheduledTime)",
    message: "backfill needs the slot that it makes up; set scheduledTime",
    holds: (self) => !self.backfill || self.scheduledTime !== undefined,
  },
);
