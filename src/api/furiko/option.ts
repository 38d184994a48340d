import { z } from "zod";
import { matching, withRules } from "../crd.js";
import { choiceOrEmpty } from "./template.js";

const MAX_OPTIONS = 100;
const TYPES = ["Bool", "String", "Select", "Multi", "Date"] as const;

const values = z.array(z.string().min(1)).min(1).max(1000).describe("The values to choose from.");
const allowCustom = z.boolean().optional().describe("Also accepts a value that is not listed.");

const bool = z.object({
  default: z.boolean().optional(),
  format: choiceOrEmpty("TrueFalse", "OneZero", "YesNo", "Custom").default("TrueFalse"),
  trueVal: z.string().optional().describe("The text for true, with format Custom."),
  falseVal: z.string().optional().describe("The text for false, with format Custom."),
});

const select = withRules(z.object({ default: z.string().optional(), values, allowCustom }), {
  rule: "!has(self.default) || self.default == '' || self.default in self.values",
  message: "default must be one of values",
  holds: (self) => !self.default || self.values.includes(self.default),
});

// That each default is among the values is too costly for CEL, so the controller checks it.
const multi = z.object({
  default: z.array(z.string().min(1)).optional(),
  delimiter: z.string().optional().describe("Joins the chosen values."),
  values,
  allowCustom,
});

const blockOf = { Bool: "bool", String: "string", Select: "select", Multi: "multi", Date: "date" } as const;

export const option = withRules(
  z.object({
    type: z.enum(TYPES),
    name: matching("^[a-zA-Z_0-9.-]+$", 253, "may hold only letters, digits, _, . and -").describe(
      "The option's value becomes the variable option.NAME.",
    ),
    label: z.string().optional().describe("Shown in prompts."),
    required: z.boolean().optional().describe("Refuses an empty value."),
    bool: bool.optional(),
    string: z.object({ default: z.string().optional(), trimSpaces: z.boolean().optional() }).optional(),
    select: select.optional(),
    multi: multi.optional(),
    date: z.object({ format: z.string().optional().describe("Moment.js tokens.") }).optional(),
  }),
  {
    rule: TYPES.map((type) => `(!has(self.${blockOf[type]}) || self.type == '${type}')`).join(" && "),
    message: "set only the block that is named after the option's type",
    holds: (self) => TYPES.every((type) => !self[blockOf[type]] || self.type === type),
  },
  {
    rule: "(self.type != 'Select' || has(self.select)) && (self.type != 'Multi' || has(self.multi))",
    message: "a Select or Multi option needs its block, with values",
    holds: (self) => (self.type !== "Select" || !!self.select) && (self.type !== "Multi" || !!self.multi),
  },
  {
    rule: "self.type != 'Bool' || !has(self.required) || !self.required",
    message: "a Bool option cannot be required",
    holds: (self) => self.type !== "Bool" || !self.required,
  },
);

export const options = withRules(z.array(option).max(MAX_OPTIONS), {
  rule: "self.all(a, self.exists_one(b, a.name == b.name))",
  message: "must not hold a name twice",
  holds: (self) => new Set(self.map(({ name }) => name)).size === self.length,
});
