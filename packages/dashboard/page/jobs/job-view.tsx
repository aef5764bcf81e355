import type { VNode } from "preact";
import type { JobStatus } from "#controller/api/jobs";
import { useApiQuery, useMe } from "../api/feed.ts";
import {
  AbsoluteTime,
  Card,
  Empty,
  Loading,
  NotFound,
  PropertyList,
  Table,
  useTitle,
} from "../components/common.tsx";
import { formatJobPath, Link } from "../components/navigation.tsx";
import { RunRow } from "../run-list/runs-view.tsx";
import { StartForm } from "./start-form.tsx";

export function JobView({ name }: { name: string }): VNode {
  useTitle(name);
  const { value: job, error } = useApiQuery<JobStatus>(formatJobPath(name), 3);
  const me = useMe(name);
  if (error) return <NotFound>{error.message}</NotFound>;
  if (!job || !me) return <Loading />;
  return (
    <>
      <nav class="trail clip" aria-label="Breadcrumb">
        <Link to="/jobs">Jobs</Link> / {name}
      </nav>
      <div class="heading">
        <h1>{name}</h1>
      </div>
      {job.description && <div class="about">{job.description}</div>}
      {job.lastMissed && (
        <p class="notice">
          <b>
            The start of <AbsoluteTime time={job.lastMissed.at} /> was missed:
          </b>{" "}
          {job.lastMissed.reason}
        </p>
      )}
      <div class="overview">
        <Card title="Start">
          {me.mayStart ? (
            <StartForm job={job} />
          ) : (
            <p class="blank">You are not among this job's starters.</p>
          )}
        </Card>
        <Card title="About">
          <PropertyList facts={buildJobProperties(job)} />
        </Card>
      </div>
      <section class="card flush runs" aria-label="Last runs">
        {job.lastRuns.length === 0 ? (
          <Empty title="No runs yet">This job's last runs will appear here.</Empty>
        ) : (
          <Table columns={["Last runs", "State", "Progress", "Started"]}>
            {job.lastRuns.map((status) => (
              <RunRow key={status.run} status={status} />
            ))}
          </Table>
        )}
      </section>
    </>
  );
}

function buildJobProperties(job: JobStatus): Parameters<typeof PropertyList>[0]["facts"] {
  return {
    [job.kind === "play" ? "Playbook" : "Hosts"]: job.target,
    Limit: job.limit,
    Schedule: job.schedule && `${job.schedule} (${job.timezone ?? "UTC"})`,
    "Next start": job.nextStart && <AbsoluteTime time={job.nextStart} />,
    Window: job.window?.join("; "),
    Starters: job.starters.join(", ") || "admins",
    Approvers: job.approvers && (job.approvers.join(", ") || "admins"),
  };
}
