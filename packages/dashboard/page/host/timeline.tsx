import type { ComponentChildren, VNode } from "preact";
import type { NamedHostResult } from "#controller/api/reports";
import { Card } from "../components/common.tsx";
import { Link } from "../components/navigation.tsx";
import { getStateLabel } from "../components/states.tsx";
import { formatClockTime, formatCount } from "../text/format.ts";

const WAIT_REASONS = { window: "its window", offline: "being offline" };

export function Timeline({ run, host }: { run: string; host: NamedHostResult }): VNode {
  const blocker = host.waitingOn
    ? WAIT_REASONS[host.waitingOn]
    : host.steps?.length
      ? "the other hosts of the play"
      : "the run's limits";
  return (
    <Card title="Timeline">
      {host.state === "waiting" && (
        <p class="detail">
          Held back by {host.waitingFor ? "the lock of run " : blocker}
          {host.waitingFor && <Link to={`/runs/${host.waitingFor}`}>{host.waitingFor}</Link>}.
        </p>
      )}
      <ol class="timeline">
        <TimelineEntry at={host.queuedAt}>Queued</TimelineEntry>
        <TimelineEntry at={host.launchedAt}>
          Launched by <Link to="/workers">{host.worker ?? "a worker"}</Link>
        </TimelineEntry>
        <TimelineEntry at={host.polledAt}>
          {host.polls > 1 ? `Latest of ${formatCount(host.polls, "poll")}` : "Polled"}
        </TimelineEntry>
        <TimelineEntry at={host.endedAt}>Ended: {getStateLabel(host.state)}</TimelineEntry>
      </ol>
      {!host.endedAt && host.queuedAt && (
        <a class="detail" href={`/queues/find/${run}/${host.index}`}>
          Its job on the queue board
        </a>
      )}
    </Card>
  );
}

function TimelineEntry({
  at,
  children,
}: {
  at: string | undefined;
  children: ComponentChildren;
}): VNode | null {
  if (at === undefined) return null;
  return (
    <li>
      <time dateTime={at} title={at}>
        {formatClockTime(at)}
      </time>
      <span>{children}</span>
    </li>
  );
}
