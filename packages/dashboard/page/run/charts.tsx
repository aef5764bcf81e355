import type { ComponentChildren, VNode } from "preact";
import type { Durations } from "../../src/live/frame.ts";
import type { LiveRun } from "../api/live-run.ts";
import { Card } from "../components/common.tsx";
import { formatCount, formatDuration, formatNumber } from "../text/format.ts";

interface PlotProps {
  description: string;
  /** The number of hosts at the top edge, and the seconds at the left and right ones. */
  top: number;
  left: number;
  right: number;
  children: ComponentChildren;
}

/**
 * Axes around a 100 by 100 SVG that stretches to fit. The labels are outside the SVG, so they are not
 * distorted.
 */
function Plot({ description, top, left, right, children }: PlotProps): VNode {
  return (
    <div class="plot" role="img" aria-label={description}>
      <div class="axis up">
        <span>{formatNumber(top)}</span>
        <span>0</span>
      </div>
      <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
        <path class="grid" d="M0 0H100M0 50H100M0 100H100" />
        {children}
      </svg>
      <div class="axis along">
        <span>{formatDuration(left)}</span>
        <span>{formatDuration((left + right) / 2)}</span>
        <span>{formatDuration(right)}</span>
      </div>
    </div>
  );
}

export function ProgressChart({ live: { progress, elapsed, status } }: { live: LiveRun }): VNode {
  const series = [
    { name: "started", state: "running", values: progress.started },
    { name: "ended", state: "ok", values: progress.ended },
    { name: "not ok", state: "failed", values: progress.unsuccessful },
  ].filter(({ values }) => values.at(-1));
  const buildLinePath = (values: number[]): string =>
    `M${values.map((value, index) => `${(100 * index) / (values.length - 1)} ${100 - (100 * value) / status.total}`).join("L")}`;
  const legend = (
    <div class="legend">
      {series.map(({ name, state }) => (
        <span key={name}>
          <svg viewBox="0 0 16 2" aria-hidden="true">
            <path class="line" data-state={state} d="M0 1H16" />
          </svg>
          {name}
        </span>
      ))}
    </div>
  );
  const totals = series.map(({ name, values }) => `${values.at(-1)} ${name}`).join(", ");
  return (
    <Card title="Progress" headerContent={legend}>
      <Plot
        description={`Hosts over time: ${totals || "none started"}`}
        top={status.total}
        left={0}
        right={elapsed}
      >
        {series.map(({ name, state, values }) => (
          <g key={name}>
            <path class="area" data-state={state} d={`${buildLinePath(values)}V100H0z`} />
            <path class="line" data-state={state} d={buildLinePath(values)} />
          </g>
        ))}
      </Plot>
    </Card>
  );
}

export function DurationChart({
  durations: { from, width, counts, median, p95 },
}: {
  durations: Durations;
}): VNode {
  if (median === undefined || p95 === undefined) {
    return (
      <Card title="Durations">
        <p class="blank">No job has ended.</p>
      </Card>
    );
  }
  const top = Math.max(...counts);
  const step = 100 / counts.length;
  const quantileLabel = `median ${formatDuration(median)} · p95 ${formatDuration(p95)}`;
  return (
    <Card title="Durations" headerContent={<span class="legend">{quantileLabel}</span>}>
      <Plot
        description={`Hosts by duration: ${quantileLabel}`}
        top={top}
        left={from}
        right={from + width * counts.length}
      >
        {counts.map((hosts, bin) => {
          // Use a minimum height, so that one slow host among thousands is visible.
          const height = hosts === 0 ? 0 : Math.max(2, (100 * hosts) / top);
          return (
            <rect x={(bin + 0.1) * step} width={0.8 * step} y={100 - height} height={height}>
              <title>{`${formatCount(hosts, "host")} from ${formatDuration(from + bin * width)}`}</title>
            </rect>
          );
        })}
      </Plot>
    </Card>
  );
}
