/** A week as a grid of hours on the reader's clock, whose days can have 23 or 25. It is one stop for the Tab key. */
import type { JSX } from "preact";
import { groupBy } from "../../client/types.js";
import { count } from "../../client/words.js";
import { HOUR } from "../../model/time.js";
import type { CalendarHour } from "../../server/protocol.js";

/** So many slots in one minute are a pile-up. */
export const PILE_UP = 3;
export const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DAY_NAME = new Intl.DateTimeFormat(undefined, { weekday: "short", day: "numeric", month: "short" });
const WEEKDAY = new Intl.DateTimeFormat(undefined, { weekday: "short" });
const DATE = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "numeric" });
const MOVES: Partial<Record<string, readonly [rows: number, columns: number]>> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

interface Props {
  readonly hours: readonly CalendarHour[];
  readonly chosen?: CalendarHour;
  readonly now: number;
  onChoose(at: number): void;
}

export function hourName(at: number): string {
  return `${DAY_NAME.format(at)}, ${TIME.format(at)}`;
}

export function Week({ hours, chosen, now, onChoose }: Props): JSX.Element {
  const days = groupBy(hours, ({ at }) => DATE.format(at));
  const filled = hours.filter(({ slots }) => slots > 0);
  const stop = [chosen, filled.find(({ at }) => at + HOUR > now), filled.at(-1)].find((hour) => hour?.slots);
  return (
    <table class="week" aria-label="Slots by the hour" onKeyDown={moveFocus}>
      <thead>
        <tr>
          <td />
          {[...days].map(([date, [first]]) => (
            <th key={date} scope="col">
              {WEEKDAY.format(first?.at)}
              <br />
              {date}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {Array.from({ length: 24 }, (_, row) => (
          <tr key={row}>
            <th scope="row" class="soft">
              {row}:00
            </th>
            {[...days].map(([date, ofDay]) => (
              <td key={date}>
                <div>
                  {ofDay
                    .filter(({ at }) => new Date(at).getHours() === row)
                    .map((of) => (
                      <Hour key={of.at} {...{ of, now, onChoose }} isChosen={of === chosen} isStop={of === stop} />
                    ))}
                </div>
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

interface HourProps extends Pick<Props, "now" | "onChoose"> {
  readonly of: CalendarHour;
  readonly isChosen: boolean;
  readonly isStop: boolean;
}

function Hour({ of, now, isChosen, isStop, onChoose }: HourProps): JSX.Element {
  const { at, slots, skipped, failed, together, frozen } = of;
  const look = `hour${frozen ? " frozen" : ""}${at + HOUR <= now ? " past" : at <= now ? " now" : ""}`;
  if (slots === 0) return <span class={look} />;
  const isPileUp = together >= PILE_UP;
  const facts = [
    count(slots, "slot"),
    skipped > 0 && `${skipped} skipped`,
    failed > 0 && `${failed} failed`,
    isPileUp && `${together} in one minute`,
    frozen && "in a freeze",
  ];
  const label = `${hourName(at)}: ${facts.filter(Boolean).join(", ")}`;
  // The number beside a mark counts what the mark stands for.
  const [tone, mark, marked] =
    failed > 0
      ? ["bad", "✕", failed]
      : isPileUp
        ? ["warn", "▲", together]
        : skipped > 0
          ? ["plain", "»", skipped]
          : ["busy", "", slots];
  return (
    <button
      type="button"
      class={`${look} ${tone === "plain" && skipped < slots ? "busy" : tone}`}
      title={label}
      aria-pressed={isChosen}
      tabIndex={isStop ? 0 : -1}
      data-at={at}
      onClick={() => onChoose(at)}
    >
      <span aria-hidden="true">
        {mark} {marked}
        {marked < slots && <span class="wide-only"> of {slots}</span>}
      </span>
    </button>
  );
}

/** Up and down go through the hours that have slots, in order. Left and right go to the nearest of another day. */
function moveFocus(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  const [rows, columns] = MOVES[event.key] ?? [];
  const { target, currentTarget } = event;
  if (rows === undefined || columns === undefined || !(target instanceof HTMLElement)) return;
  event.preventDefault();
  const atOf = ({ dataset }: HTMLElement): number => Number(dataset.at);
  const wanted = atOf(target) + (rows + 24 * columns) * HOUR;
  const isElsewhere = (other: HTMLElement): boolean =>
    rows !== 0 || other.closest("td")?.cellIndex !== target.closest("td")?.cellIndex;
  [...currentTarget.querySelectorAll("button")]
    .filter((other) => (atOf(other) - atOf(target)) * (rows + columns) > 0 && isElsewhere(other))
    .sort((a, b) => Math.abs(atOf(a) - wanted) - Math.abs(atOf(b) - wanted))[0]
    ?.focus();
}
