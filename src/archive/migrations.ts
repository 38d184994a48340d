/** The schema. A migration that has been released is never edited: add the next. */
import type { RunDetail } from "../client/types.js";
import { hasCode, messageOf } from "../kube/errors.js";
import { HOUR } from "../model/time.js";
import type { Database, Queryable } from "./database.js";
import { searchTextOf } from "./store.js";

type Migration = string | ((transaction: Queryable) => Promise<void>);

const MIGRATIONS: readonly Migration[] = [
  // Runs are `json`, since `jsonb` refuses a NUL in a string.
  `create table errand_definitions (
     id bigint generated always as identity primary key,
     namespace text not null,
     name text not null,
     dialect text not null,
     namespace_uid text not null,
     unique (namespace, name, dialect, namespace_uid)
   );
   create table errand_runs (
     uid text primary key,
     definition_id bigint not null references errand_definitions,
     name text not null,
     phase text not null,
     requested_by text,
     finished_at timestamptz not null,
     search text not null,
     summary json not null,
     detail json not null
   );
   create index errand_runs_by_definition on errand_runs (definition_id, finished_at, uid);
   create index errand_runs_by_time on errand_runs (finished_at, uid);
   create index errand_runs_by_name on errand_runs (name);
   create table errand_logs (
     run_uid text not null references errand_runs on delete cascade,
     position integer not null,
     source json not null,
     head bytea not null,
     skipped bigint not null,
     tail bytea not null,
     incomplete text,
     primary key (run_uid, position)
   );`,
  async (transaction): Promise<void> => {
    await completeSearchTexts(transaction);
    // A log is open from its container's start until its run is stored with all of it. `pending` runs have open logs.
    await transaction.query(
      `alter table errand_runs add column pending boolean not null default false;
       alter table errand_logs add column gaps json;
       create table errand_open_logs (
         id text primary key,
         run_uid text not null,
         size bigint not null,
         state json not null,
         written_at timestamptz not null default now()
       );
       create index errand_open_logs_by_run on errand_open_logs (run_uid);
       create table errand_log_parts (
         log_id text not null references errand_open_logs on delete cascade,
         start bigint not null,
         data bytea not null,
         primary key (log_id, start)
       );`,
    );
  },
];

/** Schema 1 kept the first 8,192 characters. */
async function completeSearchTexts(transaction: Queryable): Promise<void> {
  await transaction.query(
    "declare cut cursor for select uid, detail from errand_runs where octet_length(search) >= 8192",
  );
  for (;;) {
    const { rows } = await transaction.query<{ uid: string; detail: RunDetail }>("fetch 50 from cut");
    if (rows.length === 0) break;
    await transaction.query(
      "update errand_runs r set search = whole.search from unnest($1::text[], $2::text[]) whole (uid, search) where r.uid = whole.uid",
      [rows.map(({ uid }) => uid), rows.map(({ detail }) => searchTextOf(detail))],
    );
  }
  await transaction.query("close cut");
}

/** Any number will do, as long as every release uses the same. */
const MIGRATION_LOCK = 0x657272616e64;
const UNDEFINED_TABLE = "42P01";
/** No right to create in the schema, or none to use any. */
const NO_SCHEMA_RIGHT = ["42501", "3F000"];

/** A database that is up to date is only read. */
export async function migrate(database: Database): Promise<void> {
  if ((await schemaVersion(database)) === MIGRATIONS.length) return;
  await database.inTransaction(applyMigrations, HOUR).catch((error: unknown) => {
    if (!hasCode(error, ...NO_SCHEMA_RIGHT) || !/schema/.test(messageOf(error))) throw error;
    throw new Error(
      `${messageOf(error)}. As the database's owner, and connected to it, run: GRANT USAGE, CREATE ON SCHEMA public TO the URL's user`,
    );
  });
}

async function applyMigrations(transaction: Queryable): Promise<void> {
  await transaction.query("select pg_advisory_xact_lock($1)", [MIGRATION_LOCK]);
  await transaction.query("create table if not exists errand_migrations (version integer primary key)");
  const applied = await schemaVersion(transaction);
  for (const [position, migration] of MIGRATIONS.entries()) {
    if (position < applied) continue;
    await (typeof migration === "string" ? transaction.query(migration) : migration(transaction));
    await transaction.query("insert into errand_migrations values ($1)", [position + 1]);
  }
}

/** For a reader, which leaves migrating to the operator. */
export async function requireSchema(database: Queryable): Promise<void> {
  const version = await schemaVersion(database);
  if (version === MIGRATIONS.length) return;
  throw new Error(
    `the archive has schema ${version}, and the operator has yet to make it ${MIGRATIONS.length}. See its log`,
  );
}

/** 0 for an empty database. Throws if a later release has migrated it. */
async function schemaVersion(database: Queryable): Promise<number> {
  const { rows } = await database
    .query<{ version: number | null }>("select max(version) as version from errand_migrations")
    .catch((error: unknown) => (hasCode(error, UNDEFINED_TABLE) ? { rows: [] } : Promise.reject(error)));
  const version = rows[0]?.version ?? 0;
  if (version <= MIGRATIONS.length) return version;
  throw new Error(`the archive has schema ${version}, and this release knows ${MIGRATIONS.length}. Upgrade Errand`);
}
