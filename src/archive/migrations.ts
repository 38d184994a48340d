/** The schema. A migration that has been released is never edited: add the next. */
import { type Database, inTransaction, type Transaction } from "./database.js";

const MIGRATIONS: readonly string[] = [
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
];

/** Any number will do, as long as every release uses the same. */
const MIGRATION_LOCK = 0x657272616e64;

export async function migrate(database: Database): Promise<void> {
  await inTransaction(database, async (transaction) => {
    await transaction.query("select pg_advisory_xact_lock($1)", [MIGRATION_LOCK]);
    await transaction.query("create table if not exists errand_migrations (version integer primary key)");
    const applied = await schemaVersion(transaction);
    for (const [position, statements] of MIGRATIONS.entries()) {
      if (position < applied) continue;
      await transaction.query(statements);
      await transaction.query("insert into errand_migrations values ($1)", [position + 1]);
    }
  });
}

/** Throws if a later release has migrated the database. */
export async function schemaVersion(database: Database | Transaction): Promise<number> {
  const { rows } = await database.query<{ version: number | null }>(
    "select max(version) as version from errand_migrations",
  );
  const version = rows[0]?.version ?? 0;
  if (version <= MIGRATIONS.length) return version;
  throw new Error(`the archive has schema ${version}, and this release knows ${MIGRATIONS.length}. Upgrade Errand`);
}
