import type { VNode } from "preact";
import type { StepSummary } from "../../src/live/frame.ts";
import type { LiveRun } from "../api/live-run.ts";
import { Empty, Table } from "../components/common.tsx";
import { buildUrlWithParameters, Link } from "../components/navigation.tsx";
import { Bar, StateCounts, sumCounts } from "../components/states.tsx";
import { formatNumber } from "../text/format.ts";

/** The first step with a failure that was neither ignored nor rescued. */
export function findFailedStep({ steps }: LiveRun): StepSummary | undefined {
  return steps.find(
    ({ counts, ignored, rescued }) =>
      sumCounts(counts, ["failed", "timed_out", "unreachable", "lost", "unknown"]) > ignored + rescued,
  );
}

export function StepList({ live: { steps, status } }: { live: LiveRun }): VNode {
  if (steps.length === 0) {
    return <Empty title="No step has started">Each appears when the first host comes to it.</Empty>;
  }
  return (
    <div class="steps">
      <Table columns={["Step", "Hosts"]}>
        {steps.map((step) => (
          <StepRow key={step.id} step={step} status={status} />
        ))}
      </Table>
    </div>
  );
}

function StepRow({
  step,
  status: { total, check },
}: {
  step: StepSummary;
  status: LiveRun["status"];
}): VNode {
  const { id, play, role, block, section, name, module, handler, counts, changed, ignored, rescued, items } =
    step;
  return (
    <tr>
      <td class="wide">
        <Link to={buildUrlWithParameters({ tab: "outputs", step: id })} class="row-title">
          {name}
        </Link>
        <div class="detail clip">
          {play} · {role && `role ${role} · `}
          {block && `block ${block} · `}
          {section && `${section} · `}
          {handler && "handler · "}
          <code>{module}</code>
        </div>
      </td>
      <td class="wide">
        <Bar counts={counts} total={total} />
        <StateCounts counts={counts}>
          {changed > 0 && (
            <span>
              ({formatNumber(changed)} {check ? "would change" : "changed"})
            </span>
          )}
          {ignored > 0 && <span>({formatNumber(ignored)} ignored)</span>}
          {rescued > 0 && <span>({formatNumber(rescued)} rescued)</span>}
        </StateCounts>
        {items && (
          <ul class="items" aria-label={`Items of ${name}`}>
            {items.map(({ item, counts }) => (
              <li key={item} class="spread">
                <code class="clip">{item}</code>
                <StateCounts counts={counts} />
              </li>
            ))}
          </ul>
        )}
      </td>
    </tr>
  );
}
