import { errands, SET_SUSPENDED_ANNOTATION } from "../../api/errand/resources.js";
import type { Client } from "../../kube/client/client.js";
import { controllerOf, type KubeObject } from "../../kube/objects.js";
import { declaredValue, managersOf, readWithManagers } from "../../migrate/deploy-source.js";

/** Who will put `triggers.suspend` back, and the cure. Ask before the write, which takes the field from its manager. */
export async function whoWillUndo(client: Client, errand: KubeObject, suspend: boolean): Promise<string | undefined> {
  const { annotations = {} } = errand.metadata;
  const held = annotations[SET_SUSPENDED_ANNOTATION];
  if (held && !suspend) {
    const cure =
      held === "template" ? "Remove triggers.suspend from its template" : "Label the namespace so that it matches";
    return `ErrandSet ${controllerOf(errand)?.name} will suspend it again at once. ${cure}`;
  }
  const live = await readWithManagers(client, errands, errand.metadata);
  if (!live || (await declaredValue(client, live, ["spec", "triggers", "suspend"])) !== !suspend) return undefined;
  const tools = managersOf(live).join(" or ") || "kubectl apply";
  return `${tools} will undo this, or fail on it, when it next applies the Errand, whose source says suspend: ${!suspend}. Remove that line there, deploy, and run this again`;
}
