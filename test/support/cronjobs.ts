import { type Arbitrary, array, constantFrom, integer, oneof, tuple } from "fast-check";
import { formatSeconds } from "../../src/model/time.js";
import type { Json } from "./cluster.js";
import { shell } from "./manifests.js";
import type { Namespace } from "./namespace.js";

export const SLOT_ANNOTATION = "batch.kubernetes.io/cronjob-scheduled-timestamp";

export function cronJob(name: string, schedule: string, spec: Json = {}, script = "true"): Json {
  const jobTemplate = { spec: { template: shell(script, {}, { restartPolicy: "Never" }) } };
  return { apiVersion: "batch/v1", kind: "CronJob", metadata: { name }, spec: { schedule, jobTemplate, ...spec } };
}

function field(low: number, high: number, words: readonly string[] = []): Arbitrary<string> {
  const number = integer({ min: low, max: high });
  const value = oneof(number.map(String), constantFrom(`0${low}`, `+${high}`, `${high}`, ...words));
  const rising = tuple(number, number).map((ends) => ends.sort((a, b) => a - b).join("-"));
  const range = oneof(
    constantFrom("*", "?", "*-3"),
    value,
    rising,
    constantFrom(`${words[0] ?? low}-${words.at(-1) ?? high}`),
  );
  const step = constantFrom("", "", "", "/1", "/2", "/7", "/+3", "/45", "/90");
  const sound = tuple(range, step).map((parts) => parts.join(""));
  const odd = constantFrom(
    "",
    "",
    "L",
    "H",
    "1W",
    "1#2",
    "*/0",
    "1/2/3",
    "1-2-3",
    "5-2",
    "-1",
    "1-",
    "/2",
    `${high + 1}`,
    `${low - 1}`,
    "1.5",
    "sat-sun",
  );
  const item = oneof({ weight: 20, arbitrary: sound }, { weight: 1, arbitrary: odd });
  return oneof(
    constantFrom("*"),
    item,
    array(item, { minLength: 2, maxLength: 3 }).map((items) => items.join(",")),
  );
}

/** Schedules as people might write them in a CronJob, of which Kubernetes takes about two in three. */
export const cronJobSchedules: Arbitrary<string> = tuple(
  field(0, 59),
  field(0, 23),
  field(1, 31),
  field(1, 12, ["jan", "FEB", "Nov"]),
  field(0, 6, ["sun", "MON", "Sat"]),
).map((fields) => fields.join(" "));

/** The controller makes the Job of the newest slot after this at once. */
export async function setLastSlot(ns: Namespace, name: string, at: number): Promise<void> {
  const path = `${await ns.cluster.pathOf("CronJob", ns.name)}/${name}/status`;
  const status = { lastScheduleTime: formatSeconds(at) };
  await ns.cluster.request("PATCH", path, { status }, { "content-type": "application/merge-patch+json" });
}
