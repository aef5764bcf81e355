import type { VNode } from "preact";
import type { JobStatus } from "#controller/api/jobs";
import { useApiQuery } from "../api/feed.ts";
import { AbsoluteTime, Empty, Loading, RelativeTime, Table, useTitle } from "../components/common.tsx";
import { formatJobPath, Link } from "../components/navigation.tsx";
import { RunState } from "../components/states.tsx";

export function JobsView(): VNode {
  useTitle("Jobs");
  const jobs = useApiQuery<{ jobs: JobStatus[] }>("/jobs", 3).value?.jobs;
  return (
    <>
      <div class="heading">
        <h1>Jobs</h1>
      </div>
      <div class="card flush">
        {jobs === undefined && <Loading />}
        {jobs?.length === 0 && (
          <Empty title="No saved jobs" command="hostwave serve --jobs jobs.yml">
            A saved job is a playbook or a command that a team can start from here, or on a schedule.
          </Empty>
        )}
        {jobs !== undefined && jobs.length > 0 && (
          <Table columns={["Job", "Next start", "Last run"]}>
            {jobs.map((job) => (
              <JobRow key={job.name} job={job} />
            ))}
          </Table>
        )}
      </div>
    </>
  );
}

function JobRow({ job }: { job: JobStatus }): VNode {
  const [last] = job.lastRuns;
  return (
    <tr>
      <td class="wide">
        <Link to={formatJobPath(job.name)} class="row-title">
          {job.name}
        </Link>
        <div class="detail">
          {job.description ?? job.target}
          {job.approvers && " · needs approval"}
        </div>
      </td>
      <td data-label="Next start">
        {job.nextStart ? <AbsoluteTime time={job.nextStart} /> : "By hand"}
        <div class="detail">
          {job.schedule && <code>{job.schedule}</code>} {job.timezone}
        </div>
      </td>
      <td data-label="Last run">
        {last ? <RunState status={last} /> : "None"}
        {last && (
          <div class="detail">
            <Link to={`/runs/${last.run}`}>
              <RelativeTime time={last.createdAt} />
            </Link>{" "}
            by {last.startedBy.user}
          </div>
        )}
      </td>
    </tr>
  );
}
