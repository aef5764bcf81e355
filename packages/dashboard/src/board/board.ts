import { createBullBoard } from "@bull-board/api";
import { BullMQAdapter } from "@bull-board/api/bullMQAdapter";
import type { QueueJobJson } from "@bull-board/api/typings/app";
import type { FastifyInstance } from "fastify";
import type { InternalFleet } from "#controller/operations";
import logo from "../../page/logo.svg?raw";
import { HttpError } from "../http/errors.ts";
import type { CheckRedis } from "../operations/health.ts";
import { ReadOnlyAdapter } from "./adapter.ts";
import { describeMissingJob, describeMissingResource, formatHostPath } from "./missing-job.ts";
import noticesScript from "./notices.js?raw";

type Queue = ConstructorParameters<typeof BullMQAdapter>[0];
type Job = NonNullable<Awaited<ReturnType<BullMQAdapter["getJob"]>>>;

export async function registerQueueBoard(
  app: FastifyInstance,
  fleet: InternalFleet,
  checkRedis: CheckRedis,
): Promise<void> {
  const serverAdapter = new ReadOnlyAdapter();
  const uiConfig = {
    boardTitle: "hostwave queues",
    boardLogo: { path: `data:image/svg+xml,${encodeURIComponent(logo)}`, width: 22, height: 22 },
    miscLinks: [
      { text: "Runs", url: "/" },
      { text: "Workers", url: "/workers" },
    ],
    hideDocsLink: true,
  };
  const board = createBullBoard({ queues: [], serverAdapter, options: { uiConfig } });

  app.get("/queues/notices.js", (_, reply) =>
    reply.type("text/javascript; charset=utf-8").send(noticesScript),
  );
  app.get<{ Params: { run: string; index: string } }>(
    "/queues/find/:run/:index",
    { preHandler: checkRedis },
    async ({ params }, reply) => {
      const { host, job } = await fleet.operations.findQueueJob(params.run, Number(params.index));
      if (job) return reply.redirect(`/queues/queue/${encodeURIComponent(job.queue)}/${job.id}`);
      const { message, link } = describeMissingJob(params.run, host);
      throw new HttpError(404, "queue_job_not_found", message, { link });
    },
  );
  app.get<{ Params: { queue: string; id?: string } }>(
    "/queues/absence/:queue/:id?",
    { preHandler: checkRedis },
    async ({ params }) => (await describeMissingResource(fleet.operations, params.queue, params.id)) ?? {},
  );

  // Each worker has a queue of its own, so the list is read afresh every time.
  await serverAdapter.mount(app, "/queues", async () => {
    await checkRedis();
    board.replaceQueues((await fleet.operations.listQueues()).map(createAdapter));
  });
}

/** The board shows a job as due at its creation time plus its delay, but a poll job is delayed repeatedly. */
class PollAwareAdapter extends BullMQAdapter {
  override async getJob(id: string): Promise<Job | undefined> {
    const job = await super.getJob(id);
    return job && applyDueTime(job);
  }

  override async getJobs(...range: Parameters<BullMQAdapter["getJobs"]>): Promise<Job[]> {
    return (await super.getJobs(...range)).filter(Boolean).map(applyDueTime);
  }
}

function applyDueTime(job: Job): Job {
  if (job.data.dueAt) job.delay = job.data.dueAt - job.timestamp;
  return job;
}

function createAdapter(queue: Queue): BullMQAdapter {
  const adapter = new PollAwareAdapter(queue, {
    readOnlyMode: true,
    externalJobUrl: ({ data: { run, host } }) => ({
      displayText: "Open this host",
      href: formatHostPath(run, host),
    }),
  });
  adapter.setFormatter("name", ({ name, data }: QueueJobJson) => `${name} ${data.host}, run ${data.run}`);
  return adapter;
}
