import type { Directive } from "../config/directive.ts";
import { type ConfigSource, resolveIncludes } from "../config/evaluate.ts";
import { hasCriterion, readConfigFile } from "../config/file.ts";
import { canExecuteLocally, isKnownKeyword } from "../config/keywords.ts";
import type { Settings } from "../config/settings.ts";
import { checkUserForCommands } from "../config/tokens.ts";
import { createLocalNotAllowedError, createSettingError } from "../connect-errors.ts";
import { type Endpoint, listHops } from "./endpoint.ts";

// Without `--allow-local`, the worker's own SSH config may run programs, but settings from a run may not.

export function checkSettings(settings: Settings): void {
  for (const setting of settings.list()) if (setting.source === "run") checkDirective(setting);
  const agent = settings.get("identityagent");
  const isForwarded = !/^(no|false)$/i.test(settings.getString("forwardagent") ?? "no");
  if (isForwarded && agent?.source === "run" && !["none", "SSH_AUTH_SOCK"].includes(agent.args[0])) {
    throw createLocalNotAllowedError(
      `ForwardAgent with an IdentityAgent of the run's own (${agent.location})`,
    );
  }
}

/**
 * OpenSSH parses the config itself, and may apply blocks that `applyConfig` would not, so every block is
 * checked.
 */
export function checkForOpenssh(endpoint: Endpoint): void {
  const { files, local } = endpoint.config;
  for (const { user } of listHops(endpoint)) checkUserForCommands(user);
  function check(file: ConfigSource, depth: number): void {
    for (const block of readConfigFile(file.path).blocks) {
      if (hasCriterion(block, "exec")) throw createLocalNotAllowedError(`Match exec (${block.location})`);
      for (const directive of block.directives) {
        if (directive.keyword !== "include") checkDirective(directive);
        // Releases of OpenSSH differ in how they expand these, so we could not tell which files it will read.
        else if (/[%$~[\\]/.test(directive.text))
          throw createLocalNotAllowedError(`Include (${directive.location})`);
        else for (const inner of resolveIncludes(directive, file, depth, local)) check(inner, depth + 1);
      }
    }
  }
  for (const file of files) if (file.source === "run") check(file, 0);
}

function checkDirective(directive: Directive): void {
  const { keyword, name, location } = directive;
  if (canExecuteLocally(directive)) throw createLocalNotAllowedError(`${name} (${location})`);
  if (!isKnownKeyword(keyword)) {
    const advice = "Check its spelling. A worker started with --allow-local passes such options to OpenSSH.";
    throw createSettingError(location, `${name} is not a known option. ${advice}`);
  }
}
