/** The flags that the dialects' descriptors declare. */
import { Option } from "commander";
import type { DialectFlag } from "../dialects/contract/descriptor.js";
import { formatDuration } from "../model/duration.js";
import { DIALECTS } from "../registry.js";
import { durationOfAtLeast } from "./arguments.js";
import { flag } from "./flag.js";

const declared = DIALECTS.flatMap(({ flags = [] }) => flags);

export function dialectOperatorFlags(): Option[] {
  return declared.map(optionOf);
}

export function dialectTakeoverFlags(): Option[] {
  return declared.flatMap(({ usage, inTakeover }) => (inTakeover ? new Option(usage, inTakeover) : []));
}

function optionOf({ usage, description, default: value, choices, parse }: DialectFlag): Option {
  const option = flag(usage, description);
  const isDuration = usage.endsWith("<duration>");
  if (choices) option.choices(choices);
  if (parse) option.argParser(parse);
  if (isDuration) option.argParser(durationOfAtLeast(0));
  return option.default(value, isDuration && typeof value === "number" ? formatDuration(value) : undefined);
}
