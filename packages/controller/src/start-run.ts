import type { Run } from "./api/fleet.ts";
import type { LaunchOptions, PlayOptions } from "./api/options.ts";
import type { Context } from "./context/context.ts";
import type { RunDraft } from "./draft/draft.ts";
import { createRunHandle } from "./run-handle.ts";
import { submitDraft } from "./submit/submit.ts";

export async function startTask(context: Context, options: LaunchOptions): Promise<Run> {
  const { draftTask } = await import("./draft/task.ts");
  return startDraft(context, await draftTask(options), options);
}

export async function startPlay(context: Context, options: PlayOptions): Promise<Run> {
  const { draftPlay } = await import("./draft/play.ts");
  return startDraft(context, await draftPlay(options), options);
}

export async function startDraft(
  context: Context,
  draft: RunDraft,
  options: LaunchOptions | PlayOptions,
): Promise<Run> {
  let repeated = false;
  const onRepeat = (): void => {
    repeated = true;
  };
  const run = createRunHandle(context, await submitDraft(context, draft, { ...options, onRepeat }));
  return repeated ? { ...run, repeated } : run;
}
