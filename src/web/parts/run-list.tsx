import type { JSX } from "preact";
import { causeNameOf } from "../../client/run-words.js";
import type { RunSummary } from "../../client/types.js";
import { gist } from "../../client/words.js";
import { pathOf } from "../address.js";
import { LongList } from "./long-list.js";
import { Badge } from "./status.js";
import { Took, When } from "./time.js";

export function RunList({ runs, qualified }: { runs: readonly RunSummary[]; qualified?: boolean }): JSX.Element {
  const row = (run: RunSummary): JSX.Element => (
    <div class="row run-row">
      <Badge status={run.phase} />
      <div class="subject">
        <a class="name clip" href={pathOf("runs", run)}>
          {qualified && <span class="soft">{run.namespace} / </span>}
          {run.name}
        </a>
        <p class="soft clip">{gist((run.phase !== "Succeeded" && run.message) || run.cause.message)}</p>
      </div>
      <span class="wide-only">{causeNameOf(run)}</span>
      <When time={run.createTime} />
      <span class="wide-only">
        <Took of={run} />
      </span>
    </div>
  );
  return (
    <>
      <div class="row run-row columns" aria-hidden="true">
        <span>Phase</span>
        <span>Run</span>
        <span>Cause</span>
        <span>Created</span>
        <span>Took</span>
      </div>
      <LongList label="Runs" items={runs} row={row} />
    </>
  );
}
