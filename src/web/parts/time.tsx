import type { JSX } from "preact";
import { ago, ahead, took } from "../../client/words.js";
import { clock } from "../live.js";

const EXACT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

export function exactly(time: string): string {
  return EXACT.format(new Date(time));
}

export function When({ time, coming }: { time: string; coming?: boolean }): JSX.Element {
  const now = clock.use();
  return (
    <time dateTime={time} title={exactly(time)}>
      {coming && Date.parse(time) > now ? ahead(time, now) : ago(time, now)}
    </time>
  );
}

export function Took({ of }: { of: { startTime?: string; finishTime?: string } }): JSX.Element {
  return <span>{took(of, clock.use())}</span>;
}
