import type { JSX } from "preact";
import { keyOf } from "../../client/types.js";
import { count, sentence } from "../../client/words.js";
import { HOUR, MINUTE, SECOND } from "../../model/time.js";
import type { CalendarAnswer, CalendarHour, CalendarSlot } from "../../server/protocol.js";
import { pathOf, setQuery, useQuery, useTitle } from "../address.js";
import { clock, live, useAnswer } from "../live.js";
import { Card, Loading, Notice } from "../parts/blocks.js";
import { Choose } from "../parts/filters.js";
import { ErrandLinks, Freezes, PolicyCard } from "../parts/policies.js";
import { Badge } from "../parts/status.js";
import { withQuery } from "../server-link.js";

const DAYS = 7;
/** So many slots in one minute are a pile-up. */
const PILE_UP = 3;
const DAY_NAME = new Intl.DateTimeFormat(undefined, { weekday: "short", day: "numeric", month: "short" });
const WEEKDAY = new Intl.DateTimeFormat(undefined, { weekday: "short" });
const DATE = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "numeric" });
const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });

/** On the reader's clock, whose days can have 23 or 25 hours. */
function midnight(now: number, daysOn: number): number {
  const today = new Date(now);
  return new Date(today.getFullYear(), today.getMonth(), today.getDate() + daysOn).getTime();
}

export function CalendarPage(): JSX.Element {
  useTitle("Calendar");
  const { namespace, hour, week: asked = "" } = useQuery();
  const week = /^-?\d{1,3}$/.test(asked) ? Number(asked) : 0;
  const now = clock.use();
  const days = Array.from({ length: DAYS + 1 }, (_, day) => midnight(now, DAYS * week + day - 2));
  const path = withQuery("/calendar", { from: `${days[0]}`, to: `${days[DAYS]}`, namespace, hour });
  const { definitions } = live.use();
  const { value, error } = useAnswer<CalendarAnswer>(path, `${definitions.size} ${Math.floor(now / MINUTE)}`, SECOND);
  if (!value) return <Loading error={error} />;
  const { hours, slots, freezes, frequent, notes } = value;
  const chosen = hours.find(({ at }) => `${at}` === hour);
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
      {notes.map((note) => (
        <Notice key={note} tone="warn">
          {sentence(note)}
        </Notice>
      ))}
      <div class="split">
        <Card title="Slots by the hour">
          <div class="week">
            <div class="day soft" aria-hidden="true">
              <b />
              {Array.from({ length: 24 }, (_, row) => (
                <span key={row}>{row}:00</span>
              ))}
            </div>
            {days.slice(0, DAYS).map((start, day) => (
              <div key={start} class="day">
                <b>
                  {WEEKDAY.format(start)}
                  <br />
                  {DATE.format(start)}
                </b>
                {hours
                  .filter(({ at }) => at >= start && at < (days[day + 1] ?? 0))
                  .map((each) => (
                    <Cell key={each.at} of={each} now={now} isChosen={each === chosen} />
                  ))}
              </div>
            ))}
          </div>
          <p class="body soft">
            In your local time. ▲ marks {PILE_UP} or more in one minute, ✕ a failure, and stripes a freeze. Slots in
            brackets are skipped.
          </p>
        </Card>
        <aside>
          <Card title={chosen ? `${DAY_NAME.format(chosen.at)}, ${TIME.format(chosen.at)}` : "Slots"}>
            <ul class="body">
              {slots.map((slot) => (
                <Slot key={`${keyOf(slot.errand)} ${slot.at}`} of={slot} now={now} />
              ))}
              {!chosen && <li class="soft">Choose an hour to list its slots.</li>}
              {chosen && chosen.slots > slots.length && <li class="soft">And {chosen.slots - slots.length} more.</li>}
            </ul>
          </Card>
          {freezes.length > 0 && <Freezes of={freezes} />}
          {frequent.length > 0 && (
            <Card title="Too frequent to draw">
              <ErrandLinks to={frequent} />
            </Card>
          )}
          <PolicyCard />
        </aside>
      </div>
    </>
  );
}

function Cell({ of, now, isChosen }: { of: CalendarHour; now: number; isChosen: boolean }): JSX.Element {
  const { at, slots, skipped, failed, together, frozen } = of;
  const isPast = at + HOUR <= now;
  const look = `hour${frozen ? " frozen" : ""}${isPast ? " past" : at <= now ? " now" : ""}`;
  if (slots === 0) return <span class={look} />;
  const isPileUp = together >= PILE_UP;
  const facts = [
    count(slots, "slot"),
    skipped > 0 && `${skipped} skipped`,
    failed > 0 && `${failed} failed`,
    isPileUp && `${together} in one minute`,
    frozen && "in a freeze",
  ];
  const label = `${DAY_NAME.format(at)}, ${TIME.format(at)}: ${facts.filter(Boolean).join(", ")}`;
  const tone = failed > 0 ? "bad" : isPileUp ? "warn" : skipped === slots ? "plain" : "busy";
  const marks = [failed > 0 ? "✕" : isPileUp && "▲", slots > skipped && slots - skipped, skipped > 0 && `(${skipped})`];
  return (
    <button
      type="button"
      class={`${look} ${tone}`}
      title={label}
      aria-label={label}
      aria-pressed={isChosen}
      onClick={() => setQuery({ hour: `${at}` })}
    >
      {marks.filter(Boolean).join(" ")}
    </button>
  );
}

function Slot({ of: { errand, at, skipped, run }, now }: { of: CalendarSlot; now: number }): JSX.Element {
  const remark = run ? run.phase !== "Succeeded" && run.message : (skipped ?? (at <= now && "No run on record"));
  return (
    <li>
      {TIME.format(at)}{" "}
      <a href={run ? pathOf("runs", { ...errand, name: run.name }) : pathOf("errands", errand)}>
        {errand.namespace} / {errand.name}
      </a>{" "}
      {(run || skipped) && <Badge status={run?.phase ?? "Skipped"} />}
      {remark && <p class="soft">{remark}</p>}
    </li>
  );
}
