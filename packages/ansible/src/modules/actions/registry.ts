import type { BuiltinAction, ModuleRef } from "../model/call.ts";
import { asyncStatus } from "./async-status.ts";
import { program } from "./external/program.ts";
import { python } from "./external/python.ts";
import { assemble } from "./files/assemble.ts";
import { copy } from "./files/copy.ts";
import { fetch } from "./files/fetch.ts";
import { patch } from "./files/patch.ts";
import { template } from "./files/template.ts";
import { unarchive } from "./files/unarchive.ts";
import { uri } from "./files/uri.ts";
import { dnf, packageAction, service } from "./managers.ts";
import { assert, debug, fail } from "./messages.ts";
import { ping } from "./ping.ts";
import { command, raw, script, shell } from "./process.ts";
import { reboot } from "./reboot.ts";
import { setup } from "./setup.ts";
import { waitForConnection } from "./wait-for-connection.ts";

/** The actions that hostwave implements, by module name. */
export const builtinActions: ReadonlyMap<string, BuiltinAction<unknown>> = new Map(
  Object.entries({
    "ansible.posix.patch": patch,
    assemble,
    assert,
    async_status: asyncStatus,
    command,
    copy,
    debug,
    dnf,
    fail,
    fetch,
    gather_facts: setup,
    package: packageAction,
    ping,
    raw,
    reboot,
    script,
    service,
    setup,
    shell,
    template,
    unarchive,
    uri,
    wait_for_connection: waitForConnection,
    yum: dnf,
  }),
);

/**
 * The module names that a user's `library/` cannot override, because existing playbooks rely on the built-in
 * action.
 */
const RESERVED_NAME =
  /^(assert|async_status|command|copy|debug|fail|ping|raw|reboot|script|setup|shell|template)$/;

export function isReservedName(name: string): boolean {
  return RESERVED_NAME.test(name);
}

export function getBuiltinAction({ builtin = "", code }: ModuleRef): BuiltinAction<unknown> {
  return builtinActions.get(builtin) ?? (code ? python : program);
}
