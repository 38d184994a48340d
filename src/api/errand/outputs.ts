import { z } from "zod";
import { DNS_NAME } from "../../model/names.js";
import { mapOf, matching, withRules } from "../crd.js";
import { exactlyOneOf, fileName, objectName } from "./fields.js";

const MAX_ENTRIES = 32;
const MAX_VERSIONED_NAME = 240;
const NAME_PART = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?";
const LABEL_KEY = `^(${DNS_NAME}/)?${NAME_PART}$`;
const TOKEN_TYPE = "kubernetes.io/service-account-token";

/** Checked here because a target that the API server refuses would show only after the work was done. */
export function metadataMap(value: z.ZodString): z.ZodRecord<z.ZodString, z.ZodString> {
  return withRules(mapOf(value, MAX_ENTRIES), {
    rule: `self.all(key, key.matches('${LABEL_KEY}') && key.indexOf('/') <= 253)`,
    message: "each key must look like team or example.com/team, with at most 63 characters after the prefix",
    holds: (self) => Object.keys(self).every((key) => key.indexOf("/") <= 253 && new RegExp(LABEL_KEY).test(key)),
  });
}

export const labelKey = matching(LABEL_KEY, 317, "must be a label's key, such as team or example.com/team");

export const labelValue = matching(
  `^(${NAME_PART})?$`,
  63,
  "must be a label value: letters, digits, -, _ and ., with a letter or digit at each end",
);

const targetOf = (item: string): string =>
  `(has(${item}.secret) ? ${item}.secret : has(${item}.configMap) ? ${item}.configMap : '')`;

export const output = withRules(
  z.strictObject({
    secret: objectName.optional().describe("The Secret to write. Files in $ERRAND_OUTPUT/<name>/ become its keys."),
    configMap: objectName.optional().describe("The ConfigMap to write, in the same way."),
    file: fileName
      .optional()
      .describe("Take the keys from this one JSON object or .env file in $ERRAND_OUTPUT, instead of a folder."),
    when: z.enum(["Success", "Always"]).default("Success").describe("Whether a failed run's files are stored too."),
    versions: z
      .int()
      .min(1)
      .max(100)
      .optional()
      .describe("Also keep this many immutable copies, the newest ones, named <name>-v<N>."),
    type: z
      .string()
      .min(1)
      .max(253)
      .default("Opaque")
      .describe("The Secret's type, such as kubernetes.io/tls. Never a service-account token."),
    labels: metadataMap(labelValue).optional().describe("Labels for the target. None are inherited."),
    annotations: metadataMap(z.string().max(4096))
      .optional()
      .describe("Annotations for the target. None are inherited."),
  }),
  exactlyOneOf("secret", "configMap"),
  {
    rule: `self.type != '${TOKEN_TYPE}'`,
    message: "an output cannot be a service-account token; use type Opaque",
    holds: (self) => self.type !== TOKEN_TYPE,
  },
  {
    rule: `!has(self.versions) || size(${targetOf("self")}) <= ${MAX_VERSIONED_NAME}`,
    message: `with versions, shorten the name to ${MAX_VERSIONED_NAME} characters to leave room for -v<N>`,
    holds: (self) => !self.versions || (self.secret ?? self.configMap ?? "").length <= MAX_VERSIONED_NAME,
  },
  {
    rule: "!has(self.configMap) || self.type == 'Opaque'",
    message: "a ConfigMap has no type; remove type or write a secret",
    holds: (self) => self.configMap === undefined || self.type === "Opaque",
  },
);

export function outputs(max: number): z.ZodOptional<z.ZodArray<typeof output>> {
  return withRules(z.array(output).max(max), {
    rule: `self.all(a, self.exists_one(b, ${targetOf("a")} == ${targetOf("b")}))`,
    message: "two outputs have the same name, and would share a folder in $ERRAND_OUTPUT; rename one",
    holds: (self) => new Set(self.map((item) => item.secret ?? item.configMap)).size === self.length,
  })
    .optional()
    .describe("Secrets and ConfigMaps made from the files that a run writes; 1 MiB in all.");
}
