/** Each container's output is stored whole or not at all, whatever became of the other containers. */

import type { OwnWork } from "../../../api/quarks/frozen-work.js";
import type { QuarksJob } from "../../../api/quarks/resources.js";
import { observePod } from "../../../engine/observe/pod.js";
import type { ClusterReader } from "../../../model/cluster-reader.js";
import { ok, type Reason, type Result } from "../../../model/result.js";
import type { Save } from "../../../model/save.js";
import type { CollectedOutput } from "../../contract/runs.js";
import { contentsOf, OUTPUT_MISSING, refuse } from "./files.js";
import { OUTPUT_REFUSED, type SecretWrite, writeOf } from "./secrets.js";

export function saveOf(object: QuarksJob, work: OwnWork, output: CollectedOutput, cluster: ClusterReader): Save {
  const writes: SecretWrite[] = [];
  let problem: Reason | undefined;
  for (const container of new Set(work.files.map((file) => file.container))) {
    const succeeded = output.succeeded || observePod(output.pod, [container]).verdict === "succeeded";
    if (!succeeded && !work.writeOnFailure) continue;
    const own = writesOf(container, succeeded);
    if (own.kind === "ok") writes.push(...own.value);
    else problem ??= own.why;
  }
  const targets = writes.map(({ write, stored }) => ({
    output: stored,
    writes: write ? [write] : [],
    written: !write,
    always: true,
  }));
  return { targets, problem };

  function writesOf(container: string, succeeded: boolean): Result<SecretWrite[]> {
    const own: SecretWrite[] = [];
    const names = new Set(writes.map(({ stored }) => stored.name));
    for (const file of work.files.filter((it) => it.container === container)) {
      const contents = contentsOf(file, output.collected);
      if (contents.kind !== "ok") {
        if (!succeeded && contents.why.reason === OUTPUT_MISSING) continue;
        return contents;
      }
      for (const content of contents.value) {
        if (names.has(content.name)) {
          return refuse(file, OUTPUT_REFUSED, `Secret ${content.name} would be written twice. Give each its own name.`);
        }
        names.add(content.name);
        const write = writeOf(object, content, cluster);
        if (write.kind !== "ok") return write;
        own.push(write.value);
      }
    }
    return ok(own);
  }
}
