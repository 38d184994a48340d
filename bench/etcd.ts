/** Stores objects behind the API server's back, where making them through it would take most of an hour. */
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { request } from "node:https";
import { text } from "node:stream/consumers";
import type { ControlPlane } from "../src/dev/control-plane.js";
import { pathOf } from "../src/kube/client/wire.js";
import type { Resource } from "../src/kube/objects.js";
import type { Json } from "../test/support/cluster.js";
import type { Rig } from "./rig.js";

/** etcd's limit for one transaction. */
const MOST_AT_ONCE = 128;

/** Returns once the API server's own cache has them all, which takes longer to fill than etcd. */
export async function storeMany(rig: Rig, resource: Resource, count: number, make: (n: number) => Json): Promise<void> {
  for (let first = 0; first < count; first += MOST_AT_ONCE) {
    const length = Math.min(MOST_AT_ONCE, count - first);
    await store(
      rig.plane,
      resource,
      Array.from({ length }, (_, n) => make(first + n)),
    );
  }
  const call = {
    method: "GET",
    path: pathOf(resource, make(count - 1).metadata),
    query: { resourceVersion: 0 },
  } as const;
  while (!(await rig.client.request(call).catch(() => undefined))) await rig.pause(200);
}

async function store({ etcd, credentials }: ControlPlane, resource: Resource, objects: Json[]): Promise<void> {
  const base64 = (value: string): string => Buffer.from(value).toString("base64");
  const folder = `/registry/${resource.apiVersion.split("/")[0]}/${resource.plural}`;
  const success = objects.map((object) => {
    const { namespace, name } = object.metadata;
    const metadata = { ...object.metadata, uid: randomUUID(), resourceVersion: undefined };
    const value = base64(JSON.stringify({ ...object, metadata }));
    return { requestPut: { key: base64(`${folder}/${namespace}/${name}`), value } };
  });
  const { cert, keyFile } = credentials;
  const options = { method: "POST", ca: cert, cert, key: readFileSync(keyFile) };
  const reply: Json = await new Promise((resolve, reject) => {
    request(`${etcd}/v3/kv/txn`, options, resolve).on("error", reject).end(JSON.stringify({ success }));
  });
  const body = await text(reply);
  if (reply.statusCode !== 200) throw new Error(`etcd refused: ${body}`);
}
