import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { JobParameter, JobRequest, JobStatus } from "#controller/api/jobs";
import type { RunStatus } from "#controller/api/reports";
import { postJson } from "../api/request.ts";
import { AbsoluteTime, RequestError } from "../components/common.tsx";
import { type Choice, showConfirmation } from "../components/confirm.tsx";
import { HostNames } from "../components/host-names.tsx";
import { formatJobPath, navigateTo } from "../components/navigation.tsx";
import { formatCount } from "../text/format.ts";

interface Preview {
  hosts: { host: string; batch: number }[];
  batches: number[];
  nextStartAt?: string;
  needsApproval: boolean;
  previewToken: string;
}

const MAX_LISTED_BATCHES = 4;

/**
 * Submitting the form opens a preview of the hosts and batches, from which the user starts a real run or a
 * check run.
 */
export function StartForm({ job }: { job: JobStatus }): VNode {
  const [failure, setFailure] = useState<Error>();
  const [busy, setBusy] = useState(false);

  async function preview(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    const request = buildJobRequest(new FormData(event.currentTarget as HTMLFormElement), job);
    if (busy) return;
    setBusy(true);
    setFailure(undefined);
    await confirmStart(job, request).catch(setFailure);
    setBusy(false);
  }

  return (
    <form class="stack" onSubmit={preview}>
      <div class="fields">
        {Object.entries(job.parameters).map(([name, parameter]) => (
          <Field key={name} name={name} parameter={parameter} />
        ))}
        <label class="field">
          Only these hosts
          <input name="limit" placeholder="All of the job's" spellcheck={false} />
          <span class="detail">A pattern, within the job's own hosts</span>
        </label>
      </div>
      {failure && <RequestError error={failure} />}
      <div class="buttons">
        <button type="submit" class="primary" aria-busy={busy}>
          Preview and start
        </button>
      </div>
    </form>
  );
}

function Field({ name, parameter }: { name: string; parameter: JobParameter }): VNode {
  const { type, description, pattern, min, max, default: defaultValue } = parameter;
  const choices = parameter.choices ?? (type === "boolean" ? [false, true] : undefined);
  const shared = { name: `parameter.${name}`, required: defaultValue === undefined };
  const range =
    type === "string" ? {} : { type: "number" as const, min, max, step: type === "integer" ? 1 : "any" };
  // The form re-renders when the job's last runs change, so the input's value is kept in state.
  const [value, setValue] = useState(String(defaultValue ?? ""));
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: it holds one or the other
    <label class="field">
      {name}
      {choices ? (
        <select {...shared} value={value} onInput={(event) => setValue(event.currentTarget.value)}>
          {defaultValue === undefined && <option value="">Choose…</option>}
          {choices.map((choice) => (
            <option key={choice} value={String(choice)}>
              {String(choice)}
            </option>
          ))}
        </select>
      ) : (
        <input
          {...shared}
          {...range}
          value={value}
          spellcheck={false}
          onInput={(event) => setValue(event.currentTarget.value)}
        />
      )}
      <span class="detail">{description ?? (pattern && `Must match ${pattern}`)}</span>
    </label>
  );
}

function buildJobRequest(form: FormData, { parameters }: JobStatus): JobRequest {
  const entries = Object.keys(parameters).map((name) => [name, form.get(`parameter.${name}`)]);
  return { parameters: Object.fromEntries(entries), limit: String(form.get("limit")).trim() || undefined };
}

async function confirmStart(job: JobStatus, request: JobRequest): Promise<void> {
  const readPreview = (body: JobRequest): Promise<Preview> =>
    postJson(`${formatJobPath(job.name)}/preview`, body);
  const checkRequest = { ...request, check: true, diff: job.diff ?? true };
  // The displayed preview is read last, so that a change between the two invalidates the other one's token.
  const checkPreview = await readPreview(checkRequest);
  const preview = job.check ? checkPreview : await readPreview(request);
  const { hosts, batches, nextStartAt, needsApproval } = preview;
  async function start(body: JobRequest, { previewToken }: Preview): Promise<void> {
    // Each preview has its own token, so pressing a button again after a lost response gives the same run.
    const bodyWithToken = { ...body, previewToken, idempotencyKey: previewToken };
    navigateTo(`/runs/${(await postJson<RunStatus>(`${formatJobPath(job.name)}/runs`, bodyWithToken)).run}`);
  }
  const check: Choice = {
    label: "Check run",
    secondary: !job.check,
    onSelect: () => start(checkRequest, checkPreview),
  };
  const real: Choice = {
    label: needsApproval ? "Ask for approval" : "Start run",
    onSelect: () => start(request, preview),
  };
  const listed = Math.min(batches.length, MAX_LISTED_BATCHES);
  const listBatchHosts = (index: number): string[] =>
    hosts.filter(({ batch }) => Math.min(batch, listed) === index + 1).map(({ host }) => host);
  const formatBatchLabel = (index: number): string =>
    index + 1 === listed && batches.length > listed
      ? `Batches ${listed} to ${batches.length}`
      : `Batch ${index + 1}`;
  showConfirmation({
    question: `Start ${job.name} on ${formatCount(hosts.length, "host")}?`,
    choices: job.check ? [check] : [check, real],
    children: (
      <>
        A check run changes nothing, and shows what would change.
        {needsApproval && " Either run waits until another person approves it."}
        {nextStartAt && (
          <>
            {" "}
            The first host may start at <AbsoluteTime time={nextStartAt} />.
          </>
        )}
      </>
    ),
    details: batches
      .slice(0, listed)
      .map((_, index) => (
        <HostNames
          key={index}
          label={`${formatBatchLabel(index)}: ${formatCount(listBatchHosts(index).length, "host")}`}
          names={listBatchHosts(index)}
        />
      )),
  });
}
