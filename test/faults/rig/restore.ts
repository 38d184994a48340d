import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:https";
import { text } from "node:stream/consumers";
import type { ControlPlane } from "../../../src/dev/control-plane.js";
import type { Json } from "../../support/cluster.js";

function keyOf({ apiVersion, kind, metadata }: Json): string {
  const [group] = apiVersion.split("/");
  const prefix = group.includes(".") ? `/registry/${group}` : "/registry";
  return `${prefix}/${kind.toLowerCase()}s/${metadata.namespace}/${metadata.name}`;
}

/** Writes straight to etcd: the API server would assign new UIDs, and names and records follow from the old ones. */
export async function restore({ etcd, credentials }: ControlPlane, objects: readonly Json[]): Promise<void> {
  const tls = { ca: credentials.cert, cert: credentials.cert, key: readFileSync(credentials.keyFile) };
  for (const object of objects) {
    const value = Buffer.from(JSON.stringify(object)).toString("base64");
    const put = request(`${etcd}/v3/kv/put`, { method: "POST", ...tls });
    const [response] = await once(put.end(JSON.stringify({ key: btoa(keyOf(object)), value })), "response");
    const answer = await text(response);
    if (response.statusCode !== 200) throw new Error(`etcd refused ${keyOf(object)}: ${answer}`);
  }
}
