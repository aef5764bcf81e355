import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { NamedHostResult } from "#controller/api/reports";
import { isFinal } from "#core/model/outcome";
import { sleep, useFeed } from "../api/feed.ts";
import { fetchApi, readTextChunks } from "../api/request.ts";
import { Card } from "../components/common.tsx";
import { formatHostPath } from "../components/navigation.tsx";
import { Coloured, Output, takeTail } from "../text/output.tsx";
import { Downloads } from "./downloads.tsx";

/** The minimum interval between renders, because layout costs far more than reading the stream. */
const REDRAW_MILLIS = 300;

interface Props {
  run: string;
  host: NamedHostResult;
  hasWorker: boolean;
}

interface DisplayedOutput {
  text: string;
  isTruncated: boolean;
}

export function LiveOutput({ run, host, hasWorker }: Props): VNode {
  const logs = `${formatHostPath(run, host.host)}/logs`;
  const stdout = useStream(logs, "stdout", host);
  const stderr = useStream(logs, "stderr", host);
  const hasOutput = Boolean(stdout?.text || stderr?.text);
  const incompleteReason = explainIncompleteOutput(host, hasWorker);
  return (
    <Card
      title={host.state === "running" ? "Live output" : "Output"}
      headerContent={host.started && !host.recap && <Downloads run={run} host={host.host} />}
    >
      {Object.entries({ stdout, stderr }).map(
        ([stream, output]) =>
          output?.text && (
            <Output key={stream} label={output.isTruncated ? `${stream}, the end only` : stream} follow>
              <Coloured text={output.text} />
            </Output>
          ),
      )}
      {hasOutput && incompleteReason && (
        <p class="detail">This is what had been read before. {incompleteReason}</p>
      )}
      {!hasOutput && <p class="blank">{incompleteReason ?? explainMissingOutput(host)}</p>}
    </Card>
  );
}

/** Follows the stream while the job runs. The text read so far is retained until a result replaces it. */
function useStream(
  logs: string,
  stream: "stdout" | "stderr",
  host: NamedHostResult,
): DisplayedOutput | undefined {
  async function* read(signal: AbortSignal): AsyncGenerator<DisplayedOutput | undefined> {
    const response = await fetchApi(`${logs}?stream=${stream}&follow=true`, { signal });
    let output: DisplayedOutput | undefined;
    const reading = (async () => {
      for await (const chunk of readTextChunks(response)) {
        const end = takeTail((output?.text ?? "") + chunk);
        output = { text: end.text, isTruncated: end.isTruncated || Boolean(output?.isTruncated) };
      }
      return true;
    })();
    for (let rendered: DisplayedOutput | null | undefined = null, done = false; !done;) {
      done = Boolean(await Promise.race([reading, sleep(REDRAW_MILLIS)]));
      if (output === rendered) continue;
      rendered = output;
      yield output;
    }
  }
  const following = host.state === "running" && !host.outOfContact;
  const { value } = useFeed(following ? host.jid : undefined, read);
  const last = useRef<{ jid: string; output?: DisplayedOutput }>({ jid: host.jid });
  if (value || last.current.jid !== host.jid) last.current = { jid: host.jid, output: value };
  const result = isFinal(host.state) ? host.result?.[stream] : undefined;
  return typeof result === "string" ? takeTail(result) : last.current.output;
}

function explainIncompleteOutput(
  { state, outOfContact, result, started }: NamedHostResult,
  hasWorker: boolean,
): string | undefined {
  if (outOfContact || (state === "unknown" && !result))
    return "The output is on the host, which is not answering.";
  if (state === "lost" && started !== false && result?.stdout === undefined)
    return "The job's output was lost with it.";
  if (state === "running" && !hasWorker) return "No worker is alive to read the output from the host.";
  return undefined;
}

function explainMissingOutput({ state, started }: NamedHostResult): string {
  if (!isFinal(state))
    return state === "running" ? "Nothing printed yet." : "The command has not started yet.";
  return started === false ? "The command never started." : "No output.";
}
