// package, dnf, yum and service, which forward their arguments to the module for the host's package or service
// manager.
import { HostwaveError } from "#core/errors";
import { stripBuiltinPrefix } from "#jinja/environment/plugin-name";
import { isDict, toData, toText } from "#jinja/values/conversion";
import { evaluateExpression } from "../../templating/render.ts";
import { type Arguments, throwBadArguments } from "../arguments/parse.ts";
import { type BuiltinAction, type Call, completeCall, createMainJob, type ModuleRef } from "../model/call.ts";
import type { PythonAction, PythonCode } from "../model/python-action.ts";
import { withModule } from "../python/call.ts";
import { buildFailure } from "../scripts/result.ts";
import { program } from "./external/program.ts";
import { buildModuleAction, getRequiredModule, omitArguments } from "./external/python.ts";

/** The call state while `setup` detects the manager. */
interface ManagerProbeState {
  probe: PythonAction;
  args: Arguments;
}

interface ManagerDispatch {
  fact: "pkg_mgr" | "service_mgr";
  modules: string[];
  /** Returns the manager that the task or the inventory requests, if any. */
  getRequestedManager(call: Call): string | undefined;
  listSelectedModules?: BuiltinAction["listSelectedModules"];
  /** Maps `manager` to its module name, if they differ. `isRequested` is false if the manager came from a fact. */
  getModuleName?(manager: string, modules: Record<string, ModuleRef>, isRequested: boolean): string;
}

const PACKAGE_MODULES = [
  ...["apt", "dnf", "dnf5", "yum"],
  ...["apk", "homebrew", "openbsd_pkg", "pacman", "pkgng", "portage", "xbps", "zypper"],
];

/** Arguments of `service` that the systemd module would reject. */
const NON_SYSTEMD_ARGUMENTS = ["pattern", "runlevel", "sleep", "arguments", "args"];

/** Values of the `service_mgr` fact that have no module, so that `service` handles them. */
const GENERIC_SERVICE_MANAGERS = ["bsdinit", "openrc", "smf", "src", "upstart"];

const PACKAGE_USE = "ansible_package_use | default('')";

export const packageAction = createDispatcher({
  fact: "pkg_mgr",
  modules: PACKAGE_MODULES,
  getRequestedManager: ({ options, scope }) =>
    parseManagerName(options.getString("use")) ??
    parseManagerName(toText(evaluateExpression(PACKAGE_USE, scope))),
  listSelectedModules: ({ use }) => [toText(use ?? ""), `{{ ${PACKAGE_USE} }}`],
});

export const dnf = createDispatcher({
  fact: "pkg_mgr",
  modules: ["dnf", "dnf5", "yum"],
  getRequestedManager({ options }) {
    const [use, backend] = [options.getString("use"), options.getString("use_backend")];
    if (use && backend) throwBadArguments("give use or use_backend, but not both");
    // `yum` does not identify the host's dnf version.
    return (use ?? backend) === "yum" ? undefined : parseManagerName(use ?? backend);
  },
  getModuleName: (manager) => manager.replace(/^(yum|dnf)4$/, "dnf"),
});

export const service = createDispatcher({
  fact: "service_mgr",
  modules: ["service", "systemd", "sysvinit", "openwrt_init"],
  getRequestedManager: ({ options }) => parseManagerName(options.getString("use")?.toLowerCase()),
  listSelectedModules: ({ use }) => [toText(use ?? "")],
  getModuleName(manager, modules, isRequested) {
    const name = manager === "systemd_service" ? "systemd" : manager;
    if (Object.hasOwn(modules, name)) return name;
    return isRequested && !GENERIC_SERVICE_MANAGERS.includes(name) ? name : "service";
  },
});

function createDispatcher(dispatch: ManagerDispatch): BuiltinAction<ManagerProbeState> {
  const { fact } = dispatch;
  return {
    requiredModules: ["setup"],
    optionalModules: dispatch.modules,
    listSelectedModules: dispatch.listSelectedModules,
    begin(call) {
      const args = omitArguments(call.args, "use", ...(dispatch.fact === "pkg_mgr" ? ["use_backend"] : []));
      const requestedManager = dispatch.getRequestedManager(call);
      const manager = requestedManager ?? getKnownFact(fact, call);
      if (manager) {
        const module = findManagerModule(manager, dispatch, call.module, requestedManager !== undefined);
        if (module instanceof HostwaveError) throw module;
        const moduleArgs = buildModuleArguments(module, args, call);
        if (module.program) return program.begin({ ...call, module, args: moduleArgs });
        return createMainJob(buildModuleAction(module, moduleArgs, call));
      }
      const setupArguments = { gather_subset: ["!all", "!min", fact], filter: [`ansible_${fact}`] };
      const probe = buildModuleAction(getRequiredModule(call.module, "setup"), setupArguments, call);
      return { kind: "job", key: "facts", action: probe, state: { probe, args: toData(args) as Arguments } };
    },
    handleOutcome({ probe, args }, outcome, call) {
      const facts = outcome.result?.ansible_facts;
      if (outcome.state !== "ok") return completeCall(outcome);
      const module = findManagerModule(
        toText((isDict(facts) && facts[`ansible_${fact}`]) || "unknown"),
        dispatch,
        call.module,
      );
      if (module instanceof HostwaveError)
        return completeCall(buildFailure(module.code, module.message, {}, false));
      return createMainJob(
        withModule(probe, module.code as PythonCode, buildModuleArguments(module, args, call)),
      );
    },
  };
}

function parseManagerName(manager: string | undefined): string | undefined {
  return manager && manager !== "auto" ? normalizeManagerName(manager) : undefined;
}

/** Returns the key in `ModuleRef.uses` for a value of `use`. */
export function normalizeManagerName(name: string): string {
  return stripBuiltinPrefix(name).replace(/^community\.general\./, "");
}

/** The facts in `scope` belong to the play's host, so they are not used when the task is delegated. */
function getKnownFact(fact: string, { scope, delegate }: Call): string | undefined {
  if (delegate !== undefined || !scope.findLayer("ansible_facts")) return undefined;
  return toText(evaluateExpression(`ansible_facts.${fact} | default('')`, scope)) || undefined;
}

function findManagerModule(
  manager: string,
  dispatch: ManagerDispatch,
  { name, uses = {} }: ModuleRef,
  isRequested = false,
): ModuleRef | HostwaveError {
  const modules = omitArguments(uses, "setup") as Record<string, ModuleRef>;
  const key = dispatch.getModuleName?.(manager, modules, isRequested) ?? manager;
  const module = Object.hasOwn(modules, key) ? modules[key] : undefined;
  // Only a module that `use` names may be a program, because `handleOutcome` has no variables to resolve its
  // interpreter.
  if (module && (module.code || isRequested)) return module;
  return new HostwaveError(
    "no_manager",
    `${name} has no module for this host's manager, ${JSON.stringify(manager)}; it has ${Object.keys(modules).join(", ")}. Choose an installed module with a use= that is known when the run starts, or call the manager's own module.`,
  );
}

function buildModuleArguments(
  module: ModuleRef,
  args: Arguments,
  call: Pick<Call, "getModuleDefaults">,
): Arguments {
  return {
    ...call.getModuleDefaults(module),
    ...omitArguments(args, ...(module.name === "systemd" ? NON_SYSTEMD_ARGUMENTS : [])),
  };
}
