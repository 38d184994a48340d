/** Checks Errand's scheduling gates in the pod templates of any object, whatever else is right or wrong with it. */

import { objectName } from "../api/errand/fields.js";
import { errands } from "../api/errand/resources.js";
import { isA } from "../kube/objects.js";
import { isRecord, valueAt } from "../model/json.js";
import { gateName, isGateKey, parseGate } from "../model/scheduling-gate.js";
import type { Path } from "./documents.js";
import type { CheckContext } from "./manifest-kind.js";
import type { Report } from "./shapes.js";

/** A gate with this in its name is meant for us. If it is malformed, nothing will ever remove it. */
const MEANT_FOR_US = /(^|[./])errands?\.dev($|[^a-z0-9.-]|\.[^/]*$)/i;

const MALFORMED = `write ${gateName({ errand: "NAME", key: "KEY" })}, with the Errand's name and its once key`;
const BAD_KEY =
  "the key after / must be at most 63 letters, digits, -, _ and ., with a letter or digit at each end. Change it here and in the Errand";

export function reviewGates(value: unknown, fallbackNamespace: string, context: CheckContext, report: Report): void {
  if (!isRecord(value)) return;
  const namespace = valueAt(value, "metadata", "namespace") || fallbackNamespace;
  for (const { name, path } of gatesIn(value.spec, ["spec"]).filter(({ name }) => MEANT_FOR_US.test(name))) {
    const gate = parseGate(name);
    if (!gate || !objectName.safeParse(name.slice(0, name.indexOf("/"))).success) {
      report(path, MALFORMED);
      continue;
    }
    // Where one of the two names no namespace, they may well be applied to the same.
    const named = context.objects
      .filter((object) => isA(errands, object))
      .filter(
        ({ metadata: it }) => it.name === gate.errand && (!namespace || !it.namespace || it.namespace === namespace),
      );
    const keys = named.flatMap(({ spec }) => spec.triggers.once?.key ?? []);
    if (!isGateKey(gate.key)) report(path, BAD_KEY);
    else if (named.length > 0 && keys.length === 0)
      report(
        path,
        `Errand ${gate.errand} has no once trigger, so this gate never opens. Set its triggers.once.key to ${gate.key}`,
      );
    else {
      if (keys.length > 0 && !keys.includes(gate.key))
        report(
          path,
          `the key of Errand ${gate.errand} is ${JSON.stringify(keys[0])}, so pods wait unless ${gate.key} has succeeded before`,
          "warning",
        );
      const outage = outageOf(value);
      if (outage) report(path, outage, "warning");
    }
  }
}

function outageOf(object: Record<string, unknown>): string | undefined {
  if (object.kind !== "Deployment")
    return "only a Deployment with maxUnavailable: 0 keeps its old pods serving while new ones wait at this gate";
  const keepsServing =
    valueAt(object, "spec", "strategy", "type") !== "Recreate" &&
    /^0%?$/.test(String(valueAt(object, "spec", "strategy", "rollingUpdate", "maxUnavailable")));
  return keepsServing
    ? undefined
    : "old pods may be stopped while new ones wait at this gate. Set spec.strategy.rollingUpdate.maxUnavailable: 0";
}

/** At any depth, since other people's kinds hold pod templates too. */
function gatesIn(value: unknown, path: Path): { name: string; path: Path }[] {
  if (Array.isArray(value)) return value.flatMap((item, i) => gatesIn(item, [...path, i]));
  if (!isRecord(value)) return [];
  return Object.entries(value).flatMap(([key, inner]) => {
    if (key !== "schedulingGates" || !Array.isArray(inner)) return gatesIn(inner, [...path, key]);
    return inner.flatMap((gate, i) => {
      const name = valueAt(gate, "name");
      return typeof name === "string" ? { name, path: [...path, key, i, "name"] } : [];
    });
  });
}
