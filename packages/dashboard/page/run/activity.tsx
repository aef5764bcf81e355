import type { VNode } from "preact";
import type { SteerAction } from "#controller/api/reports";
import type { Activity } from "../../src/live/frame.ts";
import type { LiveRun } from "../api/live-run.ts";
import { Loading } from "../components/common.tsx";
import { formatClockTime, formatCount } from "../text/format.ts";

const ACTION_LABELS: Record<SteerAction, string> = {
  submit: "started the run on",
  cancel: "cancelled",
  cancel_pending: "cancelled, before their launch,",
  refresh: "asked again on",
  give_up: "gave up on",
  retry: "retried",
  cleanup: "cleaned up",
  approve: "approved the run on",
  reject: "rejected the run on",
  pause_after_batch: "asked for a pause after the batch, in the run on",
};

export function ActivityList({ live: { activity } }: { live: LiveRun }): VNode {
  if (activity.length === 0) return <Loading />;
  return (
    <ol class="timeline padded">
      {activity.map((event) => (
        <li key={event.cursor}>
          <time dateTime={event.at}>{formatClockTime(event.at)}</time>
          <span>{describeEvent(event)}</span>
        </li>
      ))}
    </ol>
  );
}

function describeEvent(event: Activity): string {
  switch (event.type) {
    case "steered":
      return `${event.by} ${ACTION_LABELS[event.action]} ${formatCount(event.hosts, "host")}`;
    case "run_paused":
      return event.by ? `${event.by} paused the run` : `Paused: ${event.pause.message}`;
    case "run_resumed":
      return event.by ? `${event.by} resumed the run` : "Resumed";
    case "note":
      return event.message;
    case "run_finished":
      return "Finished";
  }
}
