/** A CronJob's schedule as Kubernetes reads it, written so that an Errand fires at the same instants. */
import { formatDuration, parseGoDuration } from "../../../model/duration.js";
import { own } from "../../../model/json.js";
import { fieldError, invalid, ok, type Result } from "../../../model/result.js";
import { MINUTE, SECOND } from "../../../model/time.js";

export interface CronJobSchedule {
  /** Absent if it never fires. */
  readonly cron?: string;
  /** From a `TZ=` prefix. */
  readonly timeZone?: string;
  /** Where Kubernetes' reading is not what the text suggests. */
  readonly surprises: readonly string[];
}

interface CronField {
  readonly name: string;
  readonly low: number;
  readonly high: number;
  /** Of the values from `low` on. */
  readonly words?: readonly string[];
}

/** A field, or one of its items. */
interface Choice {
  readonly text: string;
  readonly values: readonly number[];
  /** A day field with this mark leaves the choice of days to the other one. */
  readonly isAny: boolean;
  readonly surprises: readonly string[];
}

const FIELDS: readonly CronField[] = [
  { name: "minute", low: 0, high: 59 },
  { name: "hour", low: 0, high: 23 },
  { name: "day of month", low: 1, high: 31 },
  { name: "month", low: 1, high: 12, words: "jan feb mar apr may jun jul aug sep oct nov dec".split(" ") },
  { name: "day of week", low: 0, high: 6, words: "sun mon tue wed thu fri sat".split(" ") },
];
const MACROS: Readonly<Record<string, string>> = {
  ...Object.fromEntries(["@yearly", "@monthly", "@weekly", "@daily", "@hourly"].map((macro) => [macro, macro])),
  "@annually": "@yearly",
  "@midnight": "@daily",
};
const LEAP_YEAR = 2000;

export const EVERY = "@every ";

export function readCronJobSchedule(schedule: string): Result<CronJobSchedule> {
  const [, timeZone, text = ""] = /^(?:(?:CRON_)?TZ=(\S+)\s+)?(.*)$/s.exec(schedule.trim()) ?? [];
  const read = text.startsWith("@") ? readMacro(text) : readFields(text.split(/\s+/));
  return read.kind === "ok" ? ok({ ...read.value, timeZone }) : read;
}

function readMacro(text: string): Result<CronJobSchedule> {
  const cron = own(MACROS, text);
  if (cron) return ok({ cron, surprises: [] });
  const [, minus, length = ""] = /^@every (-(?!\+))?(.*)$/.exec(text) ?? [];
  const given = parseGoDuration(length);
  if (given === undefined) return refuse(`write @every 1h30m, with no days, or ${Object.keys(MACROS).join(", ")}`);
  const ms = minus ? SECOND : Math.max(SECOND, Math.floor(given / SECOND) * SECOND);
  const every = `${EVERY}${formatDuration(ms)}`;
  const surprises = [
    ...(minus || ms !== given ? [`Kubernetes reads ${text} as ${every}`] : []),
    ...(ms < MINUTE ? ["A CronJob makes at most one Job a minute, while the Errand runs every slot"] : []),
  ];
  return ok({ cron: every, surprises });
}

function readFields(texts: readonly string[]): Result<CronJobSchedule> {
  if (texts.length !== FIELDS.length) return refuse(`a CronJob's schedule has ${FIELDS.length} fields`);
  const choices: Choice[] = [];
  for (const [position, field] of FIELDS.entries()) {
    const choice = readField(texts[position] ?? "", field);
    if (choice.kind === "invalid") return choice;
    choices.push(choice.value);
  }
  const [minute, hour, date, month, weekday] = choices;
  if (!minute || !hour || !date || !month || !weekday) throw new Error("a schedule has five fields");
  const isEither = !date.isAny && !weekday.isAny;
  const hasDate = month.values.some((m) =>
    date.values.some((d) => d <= new Date(Date.UTC(LEAP_YEAR, m, 0)).getUTCDate()),
  );
  const hasWeekday = weekday.values.length > 0;
  const hasDay = isEither ? hasDate || hasWeekday : hasDate && hasWeekday;
  if (!hasDay || [minute, hour, month].some(({ values }) => values.length === 0)) return ok({ surprises: [] });
  const surprises = choices.flatMap((choice) => choice.surprises);
  if (isEither && hasDate && hasWeekday)
    surprises.push("It runs on the days that match either the day of month or the day of week, as the CronJob did");
  const fields = [minute.text, hour.text, hasDate ? date.text : "*", month.text, hasWeekday ? weekday.text : "*"];
  return ok({ cron: fields.join(" "), surprises });
}

function readField(text: string, field: CronField): Result<Choice> {
  const items: Choice[] = [];
  for (const part of text.split(",").filter(Boolean)) {
    const item = readItem(part, field);
    if (!item) {
      const forms = `*, a number from ${field.low} to ${field.high} or a rising range, each with an optional /step`;
      return refuse(`Kubernetes does not take ${JSON.stringify(part)} as the ${field.name}. Write ${forms}`);
    }
    items.push(item);
  }
  const isAny = items.some((item) => item.isAny);
  return ok({
    text: isAny ? "*" : [...new Set(items.map((item) => item.text))].join(","),
    values: items.flatMap(({ values }) => values),
    isAny,
    surprises: [
      ...(text.split(",").includes("") ? [`Kubernetes ignores the stray comma in the ${field.name}, ${text}`] : []),
      ...items.flatMap(({ surprises }) => surprises),
    ],
  });
}

function readItem(text: string, field: CronField): Choice | undefined {
  const [range = "", stepText, ...excess] = text.split("/");
  const [first = "", ...rest] = range.split("-");
  const isStar = first === "*" || first === "?";
  const last = rest[0] ?? (stepText === undefined ? first : String(field.high));
  const from = isStar ? field.low : numberIn(first, field);
  const to = isStar ? field.high : numberIn(last, field);
  const step = numberIn(stepText ?? "1");
  const isSound = field.low <= from && from <= to && to <= field.high && step >= 1;
  if (!isSound || excess.length > 0 || (!isStar && rest.length > 1)) return undefined;

  const values = Array.from({ length: Math.floor((to - from) / step) + 1 }, (_, n) => from + n * step);
  const spelled = (word: string, value: number): string => (/^[a-z]+$/i.test(word) ? word : String(value));
  const span = isStar ? "*" : `${spelled(first, from)}-${spelled(last, to)}`;
  const written = values.length === 1 ? spelled(first, from) : step === 1 ? span : `${span}/${step}`;
  const isMisleading = (isStar && rest.length > 0) || (values.length === 1 && from < to);
  const isUneven = isStar && field.low === 0 && !field.words && (field.high + 1) % step !== 0;
  const surprises = isMisleading
    ? [`Kubernetes reads ${text} in the ${field.name} as ${written}, and so does the Errand`]
    : isUneven
      ? [`${text} in the ${field.name} starts again at 0, so its gaps are uneven. For even ones, write @every`]
      : [];
  return { text: written, values, isAny: isStar && step === 1, surprises };
}

/** NaN for what is neither a number nor one of the field's words. */
function numberIn(text: string, field?: CronField): number {
  const position = field?.words?.indexOf(text.toLowerCase()) ?? -1;
  if (field && position >= 0) return field.low + position;
  return /^\+?\d+$/.test(text) ? Number(text) : Number.NaN;
}

function refuse(problem: string): Result<never> {
  return invalid("CannotConvert", fieldError("spec.schedule", problem));
}
