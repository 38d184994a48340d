/** The operator's statements. Each takes a whole batch, and may be repeated when its outcome is unknown. */
import type { RunDetail } from "../client/types.js";
import { DAY, type Instant } from "../model/time.js";
import type { Database, Queryable } from "./database.js";
import { HEAD_BYTES, TAIL_BYTES } from "./excerpt.js";
import { idOf, type LogPart, type LogState } from "./open-log.js";
import type { LogRecord, RunRecord } from "./record.js";

export interface RunRow extends RunRecord {
  readonly uid: string;
  readonly namespaceUid: string;
  readonly logs: readonly LogRecord[];
  /** Some of its logs are still being read, so it will be stored again. */
  readonly isPending: boolean;
}

export interface LogUpdate {
  readonly runUid: string;
  readonly state: LogState;
  readonly parts: readonly LogPart[];
}

/** What the database has of a run. */
export interface StoredProgress {
  readonly isComplete: boolean;
  readonly logs: LogState[];
}

const EXPIRED_AT_ONCE = 200;
/** However short the retention, the log of a run that is under way may rest for this long. */
const LONGEST_SILENCE_MS = 7 * DAY;
const LOST_BY_DATABASE = "the database has lost a part of it, as in a failover";

export async function progressOf(database: Queryable, uids: readonly string[]): Promise<Map<string, StoredProgress>> {
  const { rows } = await database.query<StoredProgress & { uid: string }>(
    `select uid, exists (select from errand_runs r where r.uid = asked.uid and not pending) as "isComplete",
       (select coalesce(json_agg(state), '[]') from errand_open_logs where run_uid = asked.uid) as logs
     from unnest($1::text[]) asked (uid)`,
    [uids],
  );
  return new Map(rows.map((row) => [row.uid, row]));
}

/** Adds to open logs, and drops what lies between their heads and their tails. */
export async function appendLogs(database: Queryable, updates: readonly LogUpdate[]): Promise<void> {
  const logs = updates.map(({ runUid, state }) => [idOf(state.origin), runUid, state.size, JSON.stringify(state)]);
  // The bytes go as one parameter: in an array they would be sent as text, at twice the size.
  const chunks: Buffer[] = [];
  let offset = 0;
  const parts = updates.flatMap(({ state, parts }) =>
    parts.map(({ start, data }) => {
      chunks.push(data);
      offset += data.length;
      return [idOf(state.origin), start, offset - data.length + 1, data.length];
    }),
  );
  await database.query(
    `with logs as (
       insert into errand_open_logs as stored (id, run_uid, size, state)
       select * from unnest($1::text[], $2::text[], $3::bigint[], $4::json[])
       on conflict (id) do update set size = excluded.size, state = excluded.state, written_at = now()
         where excluded.size >= stored.size
       returning id, size
     ), middles as (
       delete from errand_log_parts using logs
       where log_id = id and start between ${HEAD_BYTES} and size - ${TAIL_BYTES}
         and start + length(data) <= size - ${TAIL_BYTES}
         and (log_id, start) not in (select * from unnest($5::text[], $6::bigint[]))
     )
     insert into errand_log_parts as stored
     select id, start, substr($9::bytea, first, count)
     from unnest($5::text[], $6::bigint[], $7::int[], $8::int[]) part (id, start, first, count)
     on conflict (log_id, start) do update set data = excluded.data where length(excluded.data) > length(stored.data)`,
    [...columnsOf(logs, 4), ...columnsOf(parts, 4), Buffer.concat(chunks)],
  );
}

/** A run goes in with all its logs, or not at all. Gives how many were not there before. */
export function storeRuns(database: Database, runs: readonly RunRow[]): Promise<number> {
  return database.inTransaction(async (transaction) => {
    const written = await upsertRuns(transaction, runs);
    const again = written.filter(({ isNew }) => !isNew).map(({ uid }) => uid);
    if (again.length > 0) await transaction.query("delete from errand_logs where run_uid = any($1)", [again]);
    const uids = new Set(written.map(({ uid }) => uid));
    await insertLogs(
      transaction,
      runs.filter(({ uid }) => uids.has(uid)),
    );
    const complete = runs.filter(({ isPending }) => !isPending).map(({ uid }) => uid);
    await transaction.query("delete from errand_open_logs where run_uid = any($1)", [complete]);
    return written.length - again.length;
  });
}

/** A run that is already stored complete is neither updated nor returned. */
async function upsertRuns(transaction: Queryable, runs: readonly RunRow[]): Promise<{ uid: string; isNew: boolean }[]> {
  const owners = runs.map(({ summary, namespaceUid }) => {
    return [summary.namespace, summary.definition ?? "", summary.dialect, namespaceUid];
  });
  const rows = runs.map(({ uid, summary, detail, isPending }) => [
    ...[uid, summary.name, summary.phase, summary.requestedBy && withoutNul(summary.requestedBy), summary.finishTime],
    ...[searchTextOf(detail), JSON.stringify(summary), JSON.stringify(detail), isPending],
  ]);
  await transaction.query(
    `insert into errand_definitions (namespace, name, dialect, namespace_uid)
     select distinct * from unnest($1::text[], $2::text[], $3::text[], $4::text[]) on conflict do nothing`,
    columnsOf(owners, 4),
  );
  const { rows: written } = await transaction.query<{ uid: string; isNew: boolean }>(
    `insert into errand_runs as stored
       (definition_id, uid, name, phase, requested_by, finished_at, search, summary, detail, pending)
     select (select id from errand_definitions d
             where (d.namespace, d.name, d.dialect, d.namespace_uid) = (r.namespace, r.definition, r.dialect, r.namespace_uid)),
       uid, name, phase, requested_by, finished_at, search, summary, detail, pending
     from unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[],
                 $9::timestamptz[], $10::text[], $11::json[], $12::json[], $13::boolean[])
       r (namespace, definition, dialect, namespace_uid, uid, name, phase, requested_by,
          finished_at, search, summary, detail, pending)
     on conflict (uid) do update set pending = excluded.pending where stored.pending
     returning uid, xmax = 0 as "isNew"`,
    [...columnsOf(owners, 4), ...columnsOf(rows, 9)],
  );
  return written;
}

/** Joins each open log's parts, inside the database. Parts overlap where two leaders have both written. */
async function insertLogs(transaction: Queryable, runs: readonly RunRow[]): Promise<void> {
  const logs = runs.flatMap(({ uid, logs }) =>
    logs.map(({ source, id, tail = "", gaps }, position) => [
      ...[uid, position, JSON.stringify(source), id, Buffer.from(tail)],
      ...[gaps.length > 0 ? JSON.stringify(gaps) : null, gaps[0] && withoutNul(gaps[0].why)],
    ]),
  );
  if (logs.length === 0) return;
  await transaction.query(
    `insert into errand_logs (run_uid, position, source, head, skipped, tail, gaps, incomplete)
     select l.run_uid, position, source, substr(kept, 1, ${HEAD_BYTES}), greatest(size - ${HEAD_BYTES + TAIL_BYTES}, 0),
       substr(kept, greatest(${HEAD_BYTES}, length(kept) - ${TAIL_BYTES}) + 1) || last_lines, gaps,
       case when length(kept) < least(size, ${HEAD_BYTES + TAIL_BYTES}) or (l.id is not null and o.id is null)
         then '${LOST_BY_DATABASE}' else incomplete end
     from unnest($1::text[], $2::int[], $3::json[], $4::text[], $5::bytea[], $6::json[], $7::text[])
       l (run_uid, position, source, id, last_lines, gaps, incomplete)
     left join errand_open_logs o on o.id = l.id,
     lateral (
       select coalesce(string_agg(substr(data, greatest(covered - start, 0)::int + 1), '' order by start), '') as kept
       from (
         select start, data,
           max(start + length(data)) over (order by start rows between unbounded preceding and 1 preceding) as covered
         from errand_log_parts where log_id = l.id
       ) parts
     ) joined`,
    columnsOf(logs, 7),
  );
}

/** Deletes some of the runs that finished before `limit`. True if there may be more. */
export async function expire(database: Queryable, limit: Instant): Promise<boolean> {
  const { rowCount } = await database.query(
    "delete from errand_runs where uid in (select uid from errand_runs where finished_at < $1 limit $2)",
    [new Date(limit), EXPIRED_AT_ONCE],
  );
  if (rowCount === EXPIRED_AT_ONCE) return true;
  await database.query(
    "delete from errand_definitions d where not exists (select from errand_runs where definition_id = d.id)",
  );
  // The open logs of runs that were deleted while no operator watched.
  await database.query("delete from errand_open_logs where written_at < $1", [
    new Date(Math.min(limit, Date.now() - LONGEST_SILENCE_MS)),
  ]);
  return false;
}

/** For `unnest`. */
function columnsOf(rows: readonly (readonly unknown[])[], width: number): unknown[][] {
  return Array.from({ length: width }, (_, column) => rows.map((row) => row[column]));
}

/** What a search looks through. No log is in it, since a search needs only the right to get. */
export function searchTextOf(run: RunDetail): string {
  const { namespace, name, definition, requestedBy, reason, message, cause, parameters, results = {} } = run;
  const values = [...Object.entries(parameters), ...Object.entries(results)].map((pair) => pair.join("="));
  const people = [requestedBy, ...(run.approvedBy ?? []), run.rejectedBy, run.canceledBy];
  const words = [namespace, name, definition, ...people, run.key, reason, message, cause.message, ...values];
  return withoutNul(words.join(" ").toLowerCase());
}

/** PostgreSQL's `text` cannot hold one. */
function withoutNul(text: string): string {
  return text.replaceAll("\0", "\ufffd");
}
