import type { Command } from "commander";
import type { Fleet, Run } from "#controller/api/fleet";
import { connect } from "../connection/connect.ts";
import { resolveConnection } from "../connection/resolve.ts";
import { addConnectionFlags, type ConnectionFlags } from "./connection.ts";
import { addLimitOption } from "./limit.ts";

/** Connects to the fleet that the flags or the environment name, or else to the local stack. */
export function connectFleet({ redis, prefix }: ConnectionFlags): Promise<Fleet> {
  return connect({ redis, prefix });
}

/**
 * Like `connectFleet`, but does not wait for the local stack's worker, so that loading files overlaps its start-up.
 */
export async function connectToSubmit({ redis, prefix }: ConnectionFlags): Promise<Fleet> {
  const [{ openFleet }, target] = await Promise.all([
    import("#controller/fleet"),
    resolveConnection({ redis, prefix }, { beforeWorker: true }),
  ]);
  return openFleet(target).finally(target.release);
}

/** Adds the RUN argument and the connection flags to `command`. */
export function addRunArgument(command: Command): Command {
  command.argument("<run>", 'a run id, a unique prefix of one, or "last"');
  return addConnectionFlags(command);
}

/** Wraps `action` as a Commander action that connects, resolves the RUN argument, and disconnects afterwards. */
export function createRunAction<Flags extends ConnectionFlags>(
  action: (run: Run, flags: Flags) => Promise<void>,
): (reference: string, flags: Flags) => Promise<void> {
  return async (reference, flags) => {
    await using fleet = await connectFleet(flags);
    await action(await fleet.getRun(reference), flags);
  };
}

export interface LimitFlags {
  limit?: string;
}

/** For a command that can act on some of a run's hosts. */
export function addLimitFlag(command: Command): Command {
  return addLimitOption(command, "only the run's hosts that match this");
}
