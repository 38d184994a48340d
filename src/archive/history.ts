/** Reads the archive. Who may see what is for the caller to decide, by choosing the owners. */
import type { LogSource } from "../client/log-sources.js";
import type { Phase, RunDetail, RunSummary } from "../client/types.js";
import { messageOf } from "../kube/errors.js";
import { ArchiveUnavailable, shownUid, storedUid } from "./contract.js";
import { Database } from "./database.js";
import { type Excerpt, HEAD_BYTES, TAIL_BYTES } from "./excerpt.js";
import { requireSchema } from "./migrations.js";

/** A definition that has archived runs. Its namespace may be gone, or be another by now. */
export interface Owner {
  readonly id: string;
  readonly dialect: string;
  readonly namespace: string;
  readonly namespaceUid: string;
  /** Empty for runs that have no definition. */
  readonly name: string;
}

export interface Search {
  readonly since?: string;
  readonly until?: string;
  readonly phase?: Phase;
  readonly by?: string;
  /** Words that must all occur. */
  readonly q?: string;
  /** The `next` of the page before. */
  readonly after?: string;
  readonly limit: number;
}

export interface ArchivedRun {
  readonly uid: string;
  readonly owner: Owner;
  readonly detail: RunDetail;
}

export interface ArchivedLog extends Excerpt {
  readonly source: LogSource;
  /** Why some or all of it may be missing. Empty if nothing is. */
  readonly incomplete: string;
}

const CONNECTIONS = 8;
/** The kubelet's default. */
const ROTATED_BYTES = 10 * 2 ** 20;
const OWNER = `json_build_object('id', d.id::text, 'dialect', d.dialect, 'namespace', d.namespace,
  'namespaceUid', d.namespace_uid, 'name', d.name) as owner`;

export class ArchiveReader {
  readonly #database: Database;

  constructor(url: string) {
    this.#database = new Database(url, CONNECTIONS);
  }

  async owners(only: { namespace?: string; name?: string; dialect?: string }): Promise<Owner[]> {
    await this.#checkSchema();
    const rows = await this.#ask<{ owner: Owner }>(
      `select ${OWNER} from errand_definitions d
       where ($1::text is null or namespace = $1) and ($2::text is null or name = $2) and ($3::text is null or dialect = $3)`,
      [only.namespace, only.name, only.dialect],
    );
    return rows.map(({ owner }) => owner);
  }

  /** The latest to finish come first. */
  async page(owners: readonly Owner[], search: Search): Promise<{ runs: RunSummary[]; next?: string }> {
    const { since, until, phase, by, q = "", after, limit } = search;
    if (owners.length === 0) return { runs: [] };
    const ids = owners.map(({ id }) => id);
    const [, afterMs, afterUid] = /^(\d+)_(.*)$/.exec(after ?? "") ?? [];
    const words = q.toLowerCase().split(/\s+/).filter(Boolean);
    const patterns = words.map((word) => `%${word.replace(/[\\%_]/g, "\\$&")}%`);
    // Only a plain `=` lets the index give the order.
    const rows = await this.#ask<{ uid: string; finished_at: Date; summary: RunSummary }>(
      `select uid, finished_at, summary from errand_runs
       where definition_id = ${ids.length === 1 ? "$1" : "any($1)"}
         and ($2::timestamptz is null or finished_at >= $2) and ($3::text is null or phase = $3)
         and ($4::text is null or requested_by = $4) and ($5::text[] is null or search like all($5))
         and ($6::timestamptz is null or (finished_at, uid) < ($6, $7::text)) and ($9::timestamptz is null or finished_at < $9)
       order by finished_at desc, uid desc limit $8`,
      [
        ...[ids.length === 1 ? ids[0] : ids, since && new Date(since), phase, by, words.length > 0 ? patterns : null],
        ...[afterMs && new Date(Number(afterMs)), afterUid, limit + 1, until && new Date(until)],
      ],
    );
    const last = rows.length > limit ? rows[limit - 1] : undefined;
    const runs = rows.slice(0, limit).map(({ uid, summary }) => ({ ...summary, uid: shownUid(uid) }));
    return { runs, next: last && `${last.finished_at.getTime()}_${last.uid}` };
  }

  /** A name can be used again once its run is pruned, so a UID may stand for it. The latest come first. */
  async runsNamed(at: { namespace: string; name: string; dialect?: string }): Promise<ArchivedRun[]> {
    await this.#checkSchema();
    const runs = await this.#ask<ArchivedRun>(
      `select uid, detail, ${OWNER} from errand_runs r join errand_definitions d on d.id = definition_id
       where (r.name = $1 or uid = $4) and namespace = $2 and ($3::text is null or dialect = $3)
       order by finished_at desc limit 20`,
      [at.name, at.namespace, at.dialect, storedUid(at.name)],
    );
    return runs.map((run) => ({ ...run, detail: { ...run.detail, uid: shownUid(run.uid) } }));
  }

  /** Whether it lacks a part of a log that is short enough for the kubelet to have whole. */
  async lacksLogs({ uid }: ArchivedRun): Promise<boolean> {
    const rows = await this.#ask(
      "select from errand_logs where run_uid = $1 and (incomplete is not null or skipped > 0) and skipped <= $2 limit 1",
      [uid, ROTATED_BYTES - HEAD_BYTES - TAIL_BYTES],
    );
    return rows.length > 0;
  }

  /** One at a time, since each can have 5 MiB. */
  async *logs({ uid }: ArchivedRun, isWanted: (source: LogSource) => boolean): AsyncGenerator<ArchivedLog> {
    const sources = await this.#ask<{ position: number; source: LogSource }>(
      "select position, source from errand_logs where run_uid = $1 order by position",
      [uid],
    );
    for (const { position } of sources.filter(({ source }) => isWanted(source))) {
      yield* await this.#ask<ArchivedLog>(
        `select source, head, skipped::float8, tail, coalesce(gaps, '[]') as gaps, coalesce(incomplete, '') as incomplete
         from errand_logs where run_uid = $1 and position = $2`,
        [uid, position],
      );
    }
  }

  close(): Promise<void> {
    return this.#database.close();
  }

  async #checkSchema(): Promise<void> {
    await requireSchema(this.#database).catch(unavailable);
  }

  async #ask<Row extends object>(text: string, values: unknown[]): Promise<Row[]> {
    return (await this.#database.query<Row>(text, values).catch(unavailable)).rows;
  }
}

function unavailable(error: unknown): never {
  throw new ArchiveUnavailable(messageOf(error));
}
