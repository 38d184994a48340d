/** Each container's output is stored whole or not at all, whatever became of the other containers. */
import { observePod } from "../../engine/observe-pod.js";
import { ok, type Result, type Why } from "../../model/result.js";
import type { Save } from "../../model/save.js";
import type { Harvest } from "../dialect.js";
import type { World } from "../world.js";
import { contentsOf, OUTPUT_MISSING, refuse } from "./output-files.js";
import { OUTPUT_REFUSED, type Write, writeOf } from "./output-secrets.js";
import type { QuarksJob } from "./resource.js";
import type { OwnWork } from "./work.js";

export function saveOf(object: QuarksJob, work: OwnWork, harvest: Harvest, world: World): Save {
  const writes: Write[] = [];
  let problem: Why | undefined;
  for (const container of new Set(work.files.map((file) => file.container))) {
    const succeeded = harvest.succeeded || observePod(harvest.pod, [container]).verdict === "succeeded";
    if (!succeeded && !work.writeOnFailure) continue;
    const own = writesOf(container, succeeded);
    if (own.kind === "ok") writes.push(...own.value);
    else problem ??= own.why;
  }
  const targets = writes.map(({ chore, stored }) => ({
    output: stored,
    chores: chore ? [chore] : [],
    written: !chore,
    always: true,
  }));
  return { targets, problem };

  function writesOf(container: string, succeeded: boolean): Result<Write[]> {
    const own: Write[] = [];
    const names = new Set(writes.map(({ stored }) => stored.name));
    for (const file of work.files.filter((it) => it.container === container)) {
      const contents = contentsOf(file, harvest.collected);
      if (contents.kind !== "ok") {
        if (!succeeded && contents.why.reason === OUTPUT_MISSING) continue;
        return contents;
      }
      for (const content of contents.value) {
        if (names.has(content.name)) {
          return refuse(file, OUTPUT_REFUSED, `Secret ${content.name} would be written twice. Give each its own name.`);
        }
        names.add(content.name);
        const write = writeOf(object, content, world);
        if (write.kind !== "ok") return write;
        own.push(write.value);
      }
    }
    return ok(own);
  }
}
