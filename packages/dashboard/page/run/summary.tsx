import type { VNode } from "preact";
import type { RunStatus } from "#controller/api/reports";
import { finalStates, type HostState } from "#core/model/outcome";
import type { LiveRun } from "../api/live-run.ts";
import { Card, PropertyList } from "../components/common.tsx";
import { formatHostPath, Link, replaceParameters, useParameter } from "../components/navigation.tsx";
import { Bar, getStateLabel, listPresentStates, State, StateIcon, sumCounts } from "../components/states.tsx";
import { formatDuration, formatNumber } from "../text/format.ts";
import { Coloured } from "../text/output.tsx";

export function getPercentEnded({ counts, total }: RunStatus): number {
  return Math.floor((100 * sumCounts(counts, finalStates)) / total);
}

export function Summary({ live: { status, elapsed } }: { live: LiveRun }): VNode {
  const chosen = useParameter("state");
  const { counts, total, secondsLeft, rate } = status;
  const estimate = status.state === "running" && secondsLeft ? formatDuration(Math.ceil(secondsLeft)) : "–";
  const speed = rate
    ? `${formatNumber(Number((rate < 1 ? rate * 60 : rate).toPrecision(2)))}/${rate < 1 ? "min" : "s"}`
    : "–";
  const facts =
    status.state === "finished"
      ? { Took: formatDuration(elapsed), Changed: formatNumber(status.changed) }
      : { "Time left": estimate, Elapsed: formatDuration(Math.floor(elapsed)), Rate: speed };
  const toggle = (state: HostState): void =>
    replaceParameters({ state: state === chosen ? "" : state, from: "" });
  return (
    <section class="card summary" aria-label="Counts">
      <p class="spread">
        <span class="percent">{getPercentEnded(status)}%</span>
        <span class="detail">
          {formatNumber(sumCounts(counts, finalStates))} of {formatNumber(total)} ended
        </span>
      </p>
      <Bar counts={counts} total={total} />
      <div class="counts">
        {listPresentStates(counts).map((state) => (
          <button key={state} type="button" aria-pressed={state === chosen} onClick={() => toggle(state)}>
            <State state={state} /> <b>{formatNumber(counts[state] ?? 0)}</b>
          </button>
        ))}
      </div>
      <PropertyList facts={facts} />
    </section>
  );
}

export function Slowest({ live: { status, slowest } }: { live: LiveRun }): VNode {
  return (
    <Card title="Slowest hosts">
      {slowest.length === 0 && <p class="blank">No host has started.</p>}
      <ol class="slowest">
        {slowest.map(({ host, kind, seconds, lastLine }) => (
          <li key={host}>
            <span role="img" aria-label={getStateLabel(kind)} title={getStateLabel(kind)}>
              <StateIcon state={kind} />
            </span>
            <Link to={formatHostPath(status.run, host)} class="clip">
              {host}
            </Link>
            <code class="clip detail">{lastLine && <Coloured text={lastLine} />}</code>
            <span>{formatDuration(seconds)}</span>
          </li>
        ))}
      </ol>
    </Card>
  );
}
