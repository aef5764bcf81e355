import { throwBadArguments } from "#ansible/modules/arguments/parse";
import { stripBuiltinPrefix } from "#jinja/environment/plugin-name";
import type { Block, Task } from "../../plan/playbook-plan.ts";
import type { HostContext } from "../state/host-context.ts";
import { type Stack, skipToEnd } from "../state/stack.ts";
import type { StepPosition } from "../state/traversal.ts";
import type { ControllerAction } from "./controller-action.ts";

/** Each action returns the stack to continue from, or undefined for the next task. */
const META_ACTIONS: Record<string, (host: HostContext, position: StepPosition) => Stack | undefined> = {
  noop: () => undefined,
  flush_handlers(_, { stack, id, handler }) {
    return handler
      ? throwBadArguments("a handler cannot flush handlers")
      : [...stack, { kind: "handlers", node: id, index: 0 }];
  },
  end_host({ playState, peers }, { stack }) {
    playState.deactivatedAt = { play: playState.play, round: peers.round };
    return skipToEnd(stack, 0);
  },
  end_batch: (_, { stack }) => skipToEnd(stack, 0),
  end_play({ playState }, { stack }) {
    playState.endedPlay = playState.play;
    return skipToEnd(stack, 0);
  },
  end_role({ run }, { stack, handler }) {
    const role = stack.findLastIndex(
      ({ kind, node }) => kind === "block" && (run.plan.nodes[node] as Block).role,
    );
    // The block after the role's block holds the role's tasks, excluding its dependencies.
    return role === -1 || handler
      ? throwBadArguments("end_role is for the tasks of a role")
      : skipToEnd(stack, role + 1);
  },
  reset_connection({ playState, run }, { path }) {
    playState.loginEpoch = `${run.id} ${playState.play} ${path}`;
    return undefined;
  },
  clear_facts(host) {
    host.recordChange({ clearFacts: true });
    return undefined;
  },
  clear_host_errors(host) {
    host.shareChange({ kind: "cleared", play: host.playState.play, round: host.peers.round });
    return undefined;
  },
};

/** As in Ansible, the first host's `when` decides these for all. */
const BATCH_WIDE_ACTIONS = ["end_batch", "end_play", "clear_facts", "clear_host_errors"];

export const meta: ControllerAction = {
  parameters: ["action"],
  freeForm: "action",
  checkArguments({ action }) {
    if (action === "refresh_inventory")
      throwBadArguments('"meta: refresh_inventory" is not supported: the inventory is read once, at submit');
    if (!Object.hasOwn(META_ACTIONS, String(action)))
      throwBadArguments(`meta takes one of ${Object.keys(META_ACTIONS).join(", ")}`);
  },
  isBatchWide: (args) => BATCH_WIDE_ACTIONS.includes(getMetaAction({ args }) ?? ""),
  run({ action }, { host, position, current }) {
    current.nextStack = executeMetaAction(String(action), host, position);
    if (current.isLeader && host.playState.leaderStep) host.playState.leaderStep.meta = String(action);
    return { msg: String(action) };
  },
};

export function executeMetaAction(
  action: string,
  host: HostContext,
  position: StepPosition,
): Stack | undefined {
  return META_ACTIONS[action]?.(host, position);
}

export function isMeta({ action }: Task): boolean {
  return stripBuiltinPrefix(action) === "meta";
}

export function getMetaAction({ args }: Pick<Task, "args">): string | undefined {
  const last = args.at(-1);
  return typeof last === "object" ? String(last.action) : undefined;
}
