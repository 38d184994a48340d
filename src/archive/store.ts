/** The operator's writes to the archive. */
import type { RunDetail } from "../client/types.js";
import type { Instant } from "../model/time.js";
import type { Capture } from "./capture.js";
import { type Database, inTransaction } from "./database.js";

const SEARCHED_CHARACTERS = 8192;
const EXPIRED_AT_ONCE = 200;

export async function storedAmong(database: Database, uids: readonly string[]): Promise<Set<string>> {
  const { rows } = await database.query<{ uid: string }>("select uid from errand_runs where uid = any($1)", [uids]);
  return new Set(rows.map(({ uid }) => uid));
}

/** A run goes in with all its logs, or not at all. False if it was there already. */
export async function store(database: Database, capture: Capture): Promise<boolean> {
  const { uid, namespaceUid, summary, detail, logs } = capture;
  const { namespace, definition = "", dialect, name, phase, requestedBy, finishTime } = summary;
  const owner = [namespace, definition, dialect, namespaceUid];
  // Outside the transaction, whose lock would make an errand's first runs wait for each other's logs.
  await database.query(
    "insert into errand_definitions (namespace, name, dialect, namespace_uid) values ($1, $2, $3, $4) on conflict do nothing",
    owner,
  );
  return inTransaction(database, async (transaction) => {
    const { rowCount } = await transaction.query(
      `insert into errand_runs (definition_id, uid, name, phase, requested_by, finished_at, search, summary, detail)
       values ((select id from errand_definitions where (namespace, name, dialect, namespace_uid) = ($1, $2, $3, $4)),
               $5, $6, $7, $8, $9, $10, $11, $12)
       on conflict do nothing`,
      [
        ...owner,
        ...[uid, name, phase, withoutNul(requestedBy), finishTime, withoutNul(searchTextOf(detail))],
        ...[JSON.stringify(summary), JSON.stringify(detail)],
      ],
    );
    if (rowCount === 0) return false;
    let position = 0;
    for await (const { source, head, skipped, tail, incomplete } of logs) {
      await transaction.query(
        "insert into errand_logs (run_uid, position, source, head, skipped, tail, incomplete) values ($1, $2, $3, $4, $5, $6, $7)",
        [uid, position++, JSON.stringify(source), head, skipped, tail, withoutNul(incomplete)],
      );
    }
    return true;
  });
}

/** Deletes some of the runs that finished before `limit`. True if there may be more. */
export async function expire(database: Database, limit: Instant): Promise<boolean> {
  const { rowCount } = await database.query(
    "delete from errand_runs where uid in (select uid from errand_runs where finished_at < $1 limit $2)",
    [new Date(limit), EXPIRED_AT_ONCE],
  );
  if (rowCount === EXPIRED_AT_ONCE) return true;
  await database.query(
    "delete from errand_definitions d where not exists (select from errand_runs where definition_id = d.id)",
  );
  return false;
}

/** No log is in it, since a search needs only the right to get. */
function searchTextOf(run: RunDetail): string {
  const { namespace, name, definition, requestedBy, reason, message, cause, parameters, results = {} } = run;
  const values = [...Object.entries(parameters), ...Object.entries(results)].map((pair) => pair.join("="));
  const people = [requestedBy, ...(run.approvedBy ?? []), run.rejectedBy, run.canceledBy];
  return [namespace, name, definition, ...people, run.key, reason, message, cause.message, ...values]
    .join(" ")
    .slice(0, SEARCHED_CHARACTERS)
    .toLowerCase();
}

/** PostgreSQL's `text` cannot hold one. */
function withoutNul(text: string | undefined): string | undefined {
  return text?.replaceAll("\0", "\ufffd");
}
