/** The API for programs. A route or a field may be added; none is removed or given another meaning. */

import type { Context, Hono } from "hono";
import type { z } from "zod";
import {
  cancelRun,
  type PreparedRun,
  prepareRerun,
  prepareResume,
  prepareRun,
  type RunRequest,
} from "../client/actions.js";
import { approveRun, proposalOf, rejectRun } from "../client/approval.js";
import { runsOf } from "../client/find.js";
import { offerToResume } from "../client/permissions.js";
import { runDetail } from "../client/run-schema.js";
import { summarizeRun } from "../client/runs.js";
import type { Ref, RunDetail } from "../client/types.js";
import { parseTime } from "../model/time.js";
import { type Access, ownerOf } from "./access.js";
import { historyPage } from "./archived.js";
import type { Backend } from "./backend.js";
import type { WithCaller } from "./caller.js";
import type { Feeds } from "./feeds.js";
import { earlierRunOf, locateRun } from "./locate-run.js";
import { streamLogText } from "./log-text.js";
import { definitionIn, definitionsIn, progressIn } from "./reads.js";
import { checked } from "./refusal.js";
import { RouteTable } from "./route-table.js";
import { runFeed } from "./run-feed.js";
import * as schemas from "./schemas.js";

const ERRAND = "/namespaces/{namespace}/errands/{name}";
const RUN = "/namespaces/{namespace}/runs/{name}";
const RECORDED = { recorded: true } as const;
const STARTS = { 201: "The run was made.", 200: "An earlier request with this key made it." };

export function v1(backend: Backend, feeds: Feeds): Hono<WithCaller> {
  const table = new RouteTable(backend);

  table.addWithQuery(
    { path: "/errands", summary: "List errands", query: schemas.InNamespace, answer: schemas.Errands },
    async ({ access, query }) => ({ errands: await definitionsIn(access, query.namespace) }),
  );

  table.add(
    { path: ERRAND, summary: "Read an errand", answer: schemas.Errand },
    async ({ access, errand }) => (await definitionIn(access, errand)).definition,
  );

  table.add(
    {
      method: "post",
      path: `${ERRAND}/runs`,
      summary: "Start a run",
      headers: schemas.StartHeaders,
      body: schemas.StartRequest,
      answer: runDetail,
      statuses: STARTS,
    },
    async ({ c, access, errand, body }) => {
      const found = await access.definition(errand, "start");
      return start(c, access, errand, await body(), (request) => prepareRun(access.cluster, found, request));
    },
  );

  table.add(
    { path: `${ERRAND}/runs`, summary: "List an errand's runs", answer: schemas.Runs },
    async ({ access, errand }) => {
      const runs = await runsOf(access.cluster, await access.definition(errand, "get"));
      return { runs: runs.map(({ adapter, run }) => summarizeRun(adapter, run)) };
    },
  );

  table.add(
    { path: `${ERRAND}/why`, summary: "Explain an errand", answer: schemas.Why },
    async ({ access, errand }) => (await definitionIn(access, errand)).explanation,
  );

  table.add(
    {
      path: `${ERRAND}/progress`,
      summary: "Ask whether anything of an errand or its upstreams is still running or due",
      answer: schemas.Progress,
    },
    ({ access, errand }) => progressIn(access, errand),
  );

  table.addWithQuery(
    { path: "/runs", summary: "List runs", query: schemas.InNamespace, answer: schemas.Runs },
    async ({ access, query: { namespace } }) => {
      const runs = access.view.runs().filter((run) => !namespace || run.namespace === namespace);
      return { runs: await access.visible(runs, ownerOf) };
    },
  );

  table.add(
    {
      method: "post",
      path: `${RUN}/rerun`,
      summary: "Start a run with this one's parameters, or resume it",
      headers: schemas.StartHeaders,
      body: schemas.RerunRequest,
      answer: runDetail,
      statuses: STARTS,
    },
    async ({ c, access, at, body }) => {
      const located = await locateRun(access, at, "start");
      const { resume = false, ...rest } = await body();
      const found = earlierRunOf(located);
      const prepare = resume ? prepareResume : prepareRerun;
      return start(c, access, located.owner, rest, (request) => prepare(access.cluster, found, request));
    },
  );

  table.add(
    {
      path: `${RUN}/resuming`,
      summary: "Ask whether a run can be resumed, and which steps could run again",
      answer: schemas.Resuming,
    },
    async ({ access, at }) => ({
      offer: await offerToResume(access.cluster, await access.run(at, "get")),
    }),
  );

  table.add(
    { path: RUN, summary: "Read a run, from the cluster or the archive", answer: runDetail },
    async ({ access, at }) => access.shown((await locateRun(access, at)).detail),
  );

  table.addWithQuery(
    {
      path: `${RUN}/events`,
      summary: "Follow a run. Each event is JSON, whose type is run, awaited, line, warning or end",
      query: schemas.EventQuery,
      answer: "text/event-stream",
    },
    ({ c, access, at, query: { dialect: _, errand, logs = false, follow = true, ...choice } }) =>
      feeds.serve(c, access, () => runFeed(access, { ...at, errand }, { ...choice, follow, logs })),
  );

  table.addWithQuery(
    { path: `${RUN}/logs`, summary: "Read a run's logs", query: schemas.LogQuery, answer: "text/plain" },
    async ({ c, access, at, query: { dialect: _, follow = false, ...choice } }) => {
      const reading = { ...choice, follow, logs: true };
      return streamLogText(c, await feeds.guard(access, () => runFeed(access, at, reading)));
    },
  );

  table.add(
    { method: "post", path: `${RUN}/cancel`, summary: "Cancel a run", answer: schemas.Canceled },
    async ({ access, at }) => ({
      canceled: await cancelRun(access.cluster, await access.run(at, "cancel")),
    }),
  );

  table.add(
    { path: `${RUN}/approval`, summary: "Read what a run that awaits approval will do", answer: schemas.Proposal },
    async ({ access, at }) => proposalOf(access.cluster, await access.runToApprove(at)),
  );

  table.add(
    {
      method: "post",
      path: `${RUN}/approve`,
      summary: "Approve a run",
      body: schemas.Approval,
      answer: schemas.Recorded,
    },
    async ({ access, at, body }) => {
      await approveRun(access.cluster, await access.runToApprove(at), (await body()).digest);
      return RECORDED;
    },
  );

  table.add(
    { method: "post", path: `${RUN}/reject`, summary: "Reject a run", answer: schemas.Recorded },
    async ({ access, at }) => {
      await rejectRun(access.cluster, await access.runToApprove(at));
      return RECORDED;
    },
  );

  table.addWithQuery(
    {
      path: "/history",
      summary: "Search the archive. The runs that finished last come first",
      query: schemas.HistoryQuery,
      answer: schemas.HistoryPage,
    },
    ({ access, query }) => historyPage(access, query),
  );

  return table.app.doc31("/openapi.json", {
    openapi: "3.1.0",
    info: { title: "Errand", version: "1" },
    servers: [{ url: "/api/v1" }],
  });
}

async function start(
  c: Context,
  access: Access,
  errand: Ref,
  { startAfter, ...body }: z.output<typeof schemas.StartRequest>,
  prepare: (request: RunRequest) => Promise<PreparedRun>,
): Promise<RunDetail> {
  const { "idempotency-key": key } = checked(c.req.header(), schemas.StartHeaders);
  if (body.overrideFreeze) await access.require("override", errand);
  const prepared = await prepare({ ...body, key, startAfter: parseTime(startAfter) });
  const { run, isNew } = await prepared.submit();
  c.status(isNew ? 201 : 200);
  c.header("Location", `/api/v1/namespaces/${run.namespace}/runs/${run.name}`);
  if (await access.may("get", errand)) return access.shown(run);
  // Neither a known key nor a rerun must be a way to read a run.
  const hidden = { message: undefined, steps: undefined, results: undefined, attempts: [], outputs: [] };
  return { ...run, ...hidden, parameters: {} };
}
