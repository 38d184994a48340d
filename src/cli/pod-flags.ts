/** The flags that shape the containers which the operator adds to pods. */
import { InvalidArgumentError, type Option } from "commander";
import type { Resources } from "../kube/objects.js";
import { POD_USERS } from "../workload/namespace-policy.js";
import { amountOf, COMPUTE_RESOURCES } from "../workload/quantity.js";
import { flag } from "./flag.js";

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
    flag("--collector-image <image>", "the image of the sidecar that collects outputs: Errand's own").default("errand"),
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
