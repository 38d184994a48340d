/** Stores objects behind the API server's back, where making them through it would take most of an hour. */
import { readFileSync } from "node:fs";
import { request } from "node:https";
import { text } from "node:stream/consumers";
import type { ControlPlane } from "../src/dev/control-plane.js";
import type { Resource } from "../src/kube/objects.js";
import type { Json } from "../test/support/cluster.js";

/** etcd's limit for one transaction. */
export const MOST_AT_ONCE = 128;

export async function store({ etcd, credentials }: ControlPlane, resource: Resource, objects: Json[]): Promise<void> {
  const base64 = (value: string): string => Buffer.from(value).toString("base64");
  const folder = `/registry/${resource.apiVersion.split("/")[0]}/${resource.plural}`;
  const success = objects.map((object) => {
    const { namespace, name } = object.metadata;
    return { requestPut: { key: base64(`${folder}/${namespace}/${name}`), value: base64(JSON.stringify(object)) } };
  });
  const { cert, keyFile } = credentials;
  const options = { method: "POST", ca: cert, cert, key: readFileSync(keyFile) };
  const reply: Json = await new Promise((resolve, reject) => {
    request(`${etcd}/v3/kv/txn`, options, resolve).on("error", reject).end(JSON.stringify({ success }));
  });
  const body = await text(reply);
  if (reply.statusCode !== 200) throw new Error(`etcd refused: ${body}`);
}
