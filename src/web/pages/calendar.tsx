import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { keyOf } from "../../client/types.js";
import { sentence } from "../../client/words.js";
import { SECOND } from "../../model/time.js";
import type { CalendarAnswer, CalendarSlot } from "../../server/protocol.js";
import { pathOf, setQuery, useQuery, useTitle } from "../address.js";
import { clock, live } from "../live.js";
import { useData } from "../load.js";
import { Card, Notice, WithData } from "../parts/blocks.js";
import { Choose, NothingToShow, seesNothing } from "../parts/filters.js";
import { ErrandLinks, Freezes, PolicyCard } from "../parts/policies.js";
import { Badge } from "../parts/status.js";
import { hourName, PILE_UP, TIME, Week } from "../parts/week.js";
import { withQuery } from "../server-link.js";

const DAYS = 7;
const DAYS_BEFORE = 2;

function midnight(now: number, daysOn: number): string {
  const today = new Date(now);
  return `${new Date(today.getFullYear(), today.getMonth(), today.getDate() + daysOn).getTime()}`;
}

export function CalendarPage(): JSX.Element {
  useTitle("Calendar");
  const { namespace, hour, week: asked = "" } = useQuery();
  const week = /^-?\d{1,3}$/.test(asked) ? Number(asked) : 0;
  const now = clock.use();
  const [from, to] = [week, week + 1].map((weeks) => midnight(now, DAYS * weeks - DAYS_BEFORE));
  const data = useData<CalendarAnswer>(withQuery("/calendar", { from, to, namespace, hour }), { everyMs: 10 * SECOND });
  const { definitions } = live.use();
  const turn = (to: number) => (): void => setQuery({ week: to === 0 ? "" : `${to}`, hour: "" });
  return (
    <>
      <h1 class="unseen">Calendar</h1>
      <div class="tools">
        <button type="button" onClick={turn(week - 1)}>
          Earlier
        </button>
        <button type="button" onClick={turn(0)}>
          Today
        </button>
        <button type="button" onClick={turn(week + 1)}>
          Later
        </button>
        <Choose name="namespace" among={[...definitions.values()].map((it) => it.namespace)} />
      </div>
      {seesNothing(live.get()) ? (
        <NothingToShow what="errands" />
      ) : (
        <WithData of={data}>{(answer) => <Calendar of={answer} hour={hour} now={now} />}</WithData>
      )}
    </>
  );
}

function Calendar({ of, hour, now }: { of: CalendarAnswer; hour?: string; now: number }): JSX.Element {
  const { hours, freezes, frequent, frequentCount, notes } = of;
  const chosen = hours.find(({ at }) => `${at}` === hour);
  // Until the answer for a newly chosen hour has come, the slots are another's.
  const slots = chosen && of.hour === chosen.at ? of.slots : undefined;
  const list = useRef<HTMLElement>(null);
  const choose = (at: number): void => {
    setQuery({ hour: `${at}` });
    // On a narrow screen the list is below the grid.
    list.current?.firstElementChild?.scrollIntoView({ block: "nearest" });
  };
  return (
    <>
      {notes.map((note) => (
        <Notice key={note} tone="warn">
          {sentence(note)}
        </Notice>
      ))}
      <div class="split">
        <Card title="Slots by the hour">
          <Week hours={hours} chosen={chosen} now={now} onChoose={choose} />
          <p class="body soft">
            In your local time. ✕ counts failures, ▲ {PILE_UP} or more slots in one minute, and » those that are
            skipped. Stripes are a freeze. The past has only what is on record. Arrow keys move between the hours.
          </p>
        </Card>
        <aside ref={list} class="hour-list">
          <Card title={chosen ? hourName(chosen.at) : "Slots"}>
            <ul class="body">
              {slots?.map((slot) => (
                <Slot key={`${keyOf(slot.errand)} ${slot.at}`} of={slot} now={now} />
              ))}
              {!slots && <li class="soft">{chosen ? "Loading…" : "Choose an hour to list its slots."}</li>}
              {chosen && slots && chosen.slots > slots.length && (
                <li class="soft">And {chosen.slots - slots.length} more.</li>
              )}
            </ul>
          </Card>
          {freezes.length > 0 && <Freezes of={freezes} />}
          {frequentCount > 0 && (
            <Card title="Too frequent to draw">
              <ErrandLinks to={frequent} total={frequentCount} />
            </Card>
          )}
          <PolicyCard />
        </aside>
      </div>
    </>
  );
}

function Slot({ of: { errand, at, skipped, phase, run }, now }: { of: CalendarSlot; now: number }): JSX.Element {
  const unkept = phase ? "Its run has been pruned" : "No success is on record";
  const remark = run ? phase !== "Succeeded" && run.message : (skipped ?? (at <= now && unkept));
  return (
    <li>
      {TIME.format(at)}{" "}
      <a href={run ? pathOf("runs", { ...errand, ...run }) : pathOf("errands", errand)}>
        {errand.namespace} / {errand.name}
      </a>{" "}
      {(phase || skipped) && <Badge status={phase ?? "Skipped"} />}
      {remark && <p class="soft">{remark}</p>}
    </li>
  );
}
