/** The operator's flags that shape pods, and those that the dialects declare. */
import { InvalidArgumentError, Option } from "commander";
import type { DialectFlag } from "../../dialects/contract/descriptor.js";
import type { Resources } from "../../kube/objects.js";
import { formatDuration } from "../../model/duration.js";
import { DIALECTS } from "../../registry.js";
import { POD_USERS } from "../../workload/namespace-policy.js";
import { amountOf, COMPUTE_RESOURCES } from "../../workload/quantity.js";
import { durationOfAtLeast } from "./arguments.js";
import { flag } from "./daemon.js";

const REGISTRY_AND_PATH = /^[A-Za-z0-9][-.A-Za-z0-9]*(:\d+)?(\/[a-z0-9][-._a-z0-9]*)*$/;

function resources(text: string): Resources {
  const lists: Record<"requests" | "limits", Record<string, string>> = { requests: {}, limits: {} };
  for (const pair of text.split(",").filter((it) => it.trim())) {
    const [, list, name, quantity = ""] = /^\s*(\w+)\.([\w-]+)\s*=\s*(\S+)\s*$/.exec(pair) ?? [];
    const resource = COMPUTE_RESOURCES.find((it) => it === name);
    if (!resource || (list !== "requests" && list !== "limits")) {
      const names = COMPUTE_RESOURCES.join(", ");
      throw new InvalidArgumentError(
        `Give requests and limits of ${names}, as in requests.cpu=100m,limits.memory=256Mi.`,
      );
    }
    const amount = amountOf(resource, quantity);
    if (amount === undefined || (amount === 0 && list === "limits") || !Number.isSafeInteger(amount))
      throw new InvalidArgumentError(
        `Give ${list}.${resource} a quantity such as ${resource === "cpu" ? "100m" : "128Mi"}.`,
      );
    lists[list][resource] = quantity;
  }
  const over = COMPUTE_RESOURCES.find(
    (it) => (amountOf(it, lists.requests[it]) ?? 0) > (amountOf(it, lists.limits[it]) ?? Infinity),
  );
  if (over) throw new InvalidArgumentError(`requests.${over} is above limits.${over}; lower it.`);
  return lists;
}

function mirror(text: string): string {
  const address = text.trim().replace(/\/$/, "");
  if (address === "" || REGISTRY_AND_PATH.test(address)) return address;
  throw new InvalidArgumentError(
    "Give a registry with no scheme, and any path in lower case: registry.example.com/hub.",
  );
}

export function podFlags(): Option[] {
  return [
    flag("--collector-image <image>", "the image of the container that collects outputs: Errand's own").default(
      "errand",
    ),
    flag("--collector-pull-policy <policy>", "its pull policy").choices(["Always", "IfNotPresent", "Never"]),
    flag("--collector-resources <list>", "its resources, as in requests.cpu=100m,limits.memory=256Mi").argParser(
      resources,
    ),
    flag("--image-mirror <registry>", "where the stock images of scripts are pulled from").argParser(mirror),
    flag(
      "--pod-users <source>",
      "who picks a script's user: the namespace's range if any, the cluster, or fixed at 1000",
    )
      .choices(POD_USERS)
      .default("namespace"),
  ];
}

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
