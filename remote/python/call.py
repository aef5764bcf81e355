"""Runs one call of a module in this process."""

import atexit
import gc
import importlib
import json
import os
import re
import sys
import traceback
from types import ModuleType
from typing import Any, Dict, List

from .bundles import DamagedCacheError, Importer
from .respawn import allow_respawn
from .results import get_registered_secrets, omit_arguments

# What every call imports. The last two exist from ansible-core 2.19 on.
PRELOADED = [
    "ansible.module_utils.basic",
    "ansible.module_utils.common.respawn",
    "ansible.module_utils._internal._json._profiles._module_legacy_c2m",
    "ansible.module_utils._internal._json._profiles._module_legacy_m2c",
]


def preload_modules(importer: Importer) -> None:
    for name in filter(importer.find_source, PRELOADED):
        importlib.import_module(name)


def run_call(importer: Importer, runner: List[str], call: Dict[str, Any]) -> int:
    """Runs the module and the interpreter's exit handlers, and returns the module's exit code."""
    main = ModuleType("__main__")
    try:
        execute_module(importer, runner, call, main)
        code = 0
    except SystemExit as exiting:
        if not isinstance(exiting.code, (int, type(None))):
            print(exiting.code, file=sys.stderr)
        code = exiting.code if isinstance(exiting.code, int) else int(exiting.code is not None)
    except BaseException as error:
        code = report_error(error)

    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    # This flushes the files that the module left open. A normal interpreter shutdown would also finalize
    # every preloaded module, which takes longer than the call.
    vars(main).clear()
    gc.collect()
    for stream in (sys.stdout, sys.stderr):
        if not stream.closed:
            stream.flush()
    return code


def execute_module(importer: Importer, runner: List[str], call: Dict[str, Any], main: ModuleType) -> None:
    os.environ.update(call["environment"])
    if "chdir" in call:
        os.chdir(call["chdir"])
    added = [name for bundle_id in call["bundles"] for name in importer.add_bundle(bundle_id).files]
    # The user's own module_utils may replace one of Ansible's that is loaded already.
    if any(name[: -len(".py")].replace("/", ".") in sys.modules for name in added):
        for name in [name for name in sys.modules if name.partition(".")[0] == "ansible"]:
            del sys.modules[name]

    basic = importlib.import_module("ansible.module_utils.basic")
    arguments = json.dumps({"ANSIBLE_MODULE_ARGS": build_arguments(call)}).encode()
    vars(basic).update(_ANSIBLE_ARGS=arguments, _ANSIBLE_PROFILE="legacy")
    omit_arguments(basic, call["args"])
    allow_respawn(call, runner)

    found = importer.find_source(call["module"])
    assert found
    bundle, name = found
    main.__spec__ = importer.find_spec(call["module"])
    vars(main)["__loader__"] = importer
    main.__file__ = f"{bundle.path}/{name}"
    main.__package__ = call["module"].rpartition(".")[0]
    if call.get("respawned"):
        vars(main)["_respawned"] = True
    sys.argv = [main.__file__]
    sys.modules["hostwave.start"], sys.modules["__main__"] = sys.modules["__main__"], main
    exec(bundle.get_code(name), vars(main))


def build_arguments(call: Dict[str, Any]) -> Dict[str, Any]:
    arguments: Dict[str, Any] = json.loads(call["args"])
    for number, file in enumerate(call["files"]):
        *parents, last = file["at"]
        container: Any = arguments
        for key in parents:
            container = container[key]
        path = f"{call['filesPath']}.{number}"
        container[last] = create_named_link(file["name"], path) if "name" in file else path
    return {**arguments, **{f"_ansible_{name}": value for name, value in call["settings"].items()}}


def create_named_link(name: str, path: str) -> str:
    """Returns a symlink to `path` with the basename `name`, which is removed when the call ends."""
    directory = f"{path}.named"
    link = os.path.join(directory, name)
    # The link already exists if the module has respawned under another interpreter.
    if not os.path.isdir(directory):
        os.mkdir(directory, 0o700)
        os.symlink(path, link)
        atexit.register(os.rmdir, directory)
        atexit.register(os.unlink, link)
    return link


def report_error(error: BaseException) -> int:
    """Prints `error` as the call's result, which the worker formats. Returns an exit code."""
    if isinstance(error, DamagedCacheError):
        result = {"_hostwave_error": "cache_damaged", "detail": str(error)}
    else:
        detail = f"{type(error).__name__}: {error}"
        parts = traceback.format_exception(type(error), error, error.__traceback__)
        trace = "".join(part for part in parts if not part.startswith('  File "hostwave/'))
        # Without the cache's path, the same crash reads the same on every host.
        trace = re.sub(r'File ".*/cache/[0-9a-f]{64}/', 'File "', trace)
        for secret in collect_no_log_values():
            detail, trace = detail.replace(secret, "********"), trace.replace(secret, "********")
        result = {"_hostwave_error": "module_crashed", "detail": detail, "traceback": trace}
    print("\n" + json.dumps(result), flush=True)
    return 1


def collect_no_log_values() -> List[str]:
    """The values that the module would have masked in a result of its own, the longest first."""
    kind = getattr(sys.modules.get("ansible.module_utils.basic"), "AnsibleModule", None)
    modules = [each for each in gc.get_objects() if kind in type(each).__mro__]
    values = {str(value) for module in modules for value in getattr(module, "no_log_values", ()) if value}
    return sorted(values | get_registered_secrets(), key=len, reverse=True)
