import type { VNode } from "preact";
import type { JobStatus } from "#controller/api/jobs";
import type { RunStatus } from "#controller/api/reports";
import { useApiQuery } from "../api/feed.ts";
import { AbsoluteTime, Card, RelativeTime } from "../components/common.tsx";
import { formatJobPath, Link } from "../components/navigation.tsx";
import { isAwaitingApproval } from "../components/states.tsx";
import { getRunTitle } from "../run/heading.tsx";
import { formatCount } from "../text/format.ts";

const MAX_LISTED_STARTS = 5;

/** Lists the runs that await approval, and the next scheduled starts. */
export function ScheduledRuns(): VNode | null {
  const runs = useApiQuery<{ runs: RunStatus[] }>("/live-runs", 3).value?.runs ?? [];
  const jobs = useApiQuery<{ jobs: JobStatus[] }>("/jobs", 15).value?.jobs ?? [];
  const awaiting = runs.filter(isAwaitingApproval);
  const starts = [
    ...runs.map((status) => ({
      title: getRunTitle(status),
      to: `/runs/${status.run}`,
      at: status.nextStartAt ?? "",
      why: `window for ${formatCount(status.outsideWindow ?? 0, "host")}`,
    })),
    ...jobs.map(({ name, nextStart }) => ({
      title: name,
      to: formatJobPath(name),
      at: nextStart ?? "",
      why: "schedule",
    })),
  ]
    .filter(({ at }) => at)
    .sort((a, b) => a.at.localeCompare(b.at))
    .slice(0, MAX_LISTED_STARTS);
  if (awaiting.length + starts.length === 0) return null;
  return (
    <div class="upcoming">
      {awaiting.length > 0 && (
        <Card title="Awaiting approval">
          {awaiting.map((status) => (
            <p key={status.run} class="spread">
              <Link to={`/runs/${status.run}`}>{getRunTitle(status)}</Link>
              <span class="detail">
                {formatCount(status.total, "host")} · asked by {status.startedBy.user}{" "}
                <RelativeTime time={status.createdAt} />
              </span>
            </p>
          ))}
        </Card>
      )}
      {starts.length > 0 && (
        <Card title="Next to start">
          {starts.map(({ title, to, at, why }) => (
            <p key={to} class="spread">
              <Link to={to}>{title}</Link>
              <span class="detail">
                {why} · <AbsoluteTime time={at} />
              </span>
            </p>
          ))}
        </Card>
      )}
    </div>
  );
}
