import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { NamedHostResult } from "#controller/api/reports";
import { formatResultDiff } from "#controller/report/diff";
import type { StepResult } from "#core/model/run";
import { formatItemLabel, getOutcomeMessage } from "../../src/live/message.ts";
import { Card } from "../components/common.tsx";
import { getStateLabel, State } from "../components/states.tsx";
import { Diff, Streams } from "../text/output.tsx";
import { Downloads } from "./downloads.tsx";

export function Steps({ run, host }: { run: string; host: NamedHostResult }): VNode {
  const { steps = [], step: current, state } = host;
  return (
    <Card title="Steps" headerContent={host.started && <Downloads run={run} host={host.host} />}>
      {steps.length === 0 && !current && <p class="blank">No step has started on this host.</p>}
      <div>
        {steps.map((step) => (
          <Step {...step} />
        ))}
        {current && (
          <p class="step current">
            <b>{current.name}</b>
            <State state={state} />
          </p>
        )}
      </div>
    </Card>
  );
}

/** A step's output is rendered only while the step is expanded. */
function Step(stepResult: StepResult): VNode {
  const { step, state, item, retriesLeft, ignored, rescued } = stepResult;
  const isFailure =
    state !== "ok" && state !== "skipped" && retriesLeft === undefined && !ignored && !rescued;
  const [open, setOpen] = useState(isFailure);
  return (
    <details class="step" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <b>{step.name}</b>
        {item !== undefined && <code class="detail clip">{formatItemLabel(item)}</code>}
        <State state={state} label={[getStateLabel(state), ...listStepLabels(stepResult)].join(", ")} />
      </summary>
      {open && <StepOutput {...stepResult} />}
    </details>
  );
}

function StepOutput(stepResult: StepResult): VNode {
  const { result } = stepResult;
  const message = getOutcomeMessage(stepResult);
  const diff = formatResultDiff(result);
  return (
    <div class="stack">
      {!!result?.rc && <p class="detail">Exit code {result.rc}</p>}
      {diff && <Diff text={diff} />}
      <Streams stdout={result?.stdout} stderr={result?.stderr} message={message} />
      {!(result?.stdout || result?.stderr || message || diff) && <p class="detail">No output.</p>}
    </div>
  );
}

function listStepLabels({
  step,
  state,
  result,
  ignored,
  rescued,
  retriesLeft,
  afterwards,
}: StepResult): string[] {
  const labels = {
    changed: state === "ok" && result?.changed,
    ignored,
    rescued,
    handler: step.handler,
    "tried again": retriesLeft !== undefined,
    "in the background": afterwards,
  };
  return Object.entries(labels).flatMap(([label, applies]) => (applies ? [label] : []));
}
