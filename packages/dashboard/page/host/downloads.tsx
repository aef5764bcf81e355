import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { fetchApi } from "../api/request.ts";
import { formatHostPath } from "../components/navigation.tsx";

/**
 * Links to the complete output. If that must be read from an unresponsive host, offers the part stored in
 * Redis.
 */
export function Downloads({ run, host }: { run: string; host: string }): VNode {
  const [failure, setFailure] = useState<{ stream: string; message: string }>();
  const formatLogsPath = (stream: string): string => `${formatHostPath(run, host)}/logs?stream=${stream}`;

  async function download(event: MouseEvent, stream: string): Promise<void> {
    event.preventDefault();
    const link = (event.currentTarget as HTMLAnchorElement).cloneNode() as HTMLAnchorElement;
    setFailure(undefined);
    try {
      // A browser does not show why a download failed, so request the response headers first.
      await (await fetchApi(`${formatLogsPath(stream)}&full=true`)).body?.cancel();
      link.click();
    } catch (error) {
      setFailure({ stream, message: (error as Error).message });
    }
  }

  return (
    <>
      <span class="inline detail">
        Download
        {["stdout", "stderr"].map((stream) => (
          <a
            key={stream}
            href={`/api/v1${formatLogsPath(stream)}&full=true`}
            download={`${host}.${stream}.txt`}
            onClick={(event) => download(event, stream)}
          >
            {stream}
          </a>
        ))}
      </span>
      {failure && (
        <p class="notice" role="alert">
          The whole output cannot be read. {failure.message}{" "}
          <a
            href={`/api/v1${formatLogsPath(failure.stream)}`}
            download={`${host}.${failure.stream}.part.txt`}
          >
            Download the part that was kept
          </a>
        </p>
      )}
    </>
  );
}
