"""Lets a module such as apt move to the Python that has its library.

Ansible's own two functions for that expect its modules in a zip file on `sys.path`, so they are replaced.
"""

import importlib
import json
import os
import subprocess
import sys
from typing import Any, Dict, Iterable, List, Optional


def allow_respawn(call: Dict[str, Any], runner: List[str]) -> None:
    """`runner` is the runner's file and its arguments, of which the first is the oldest usable Python."""
    oldest = tuple(map(int, runner[1].split(".")))

    def probe_interpreters_for_module(interpreter_paths: Iterable[str], module_name: str) -> Optional[str]:
        test = f"import sys, {module_name}; sys.exit(sys.version_info < {oldest})"
        for path in interpreter_paths:
            if (
                os.access(path, os.X_OK)
                and subprocess.call([path, "-c", test], stderr=subprocess.DEVNULL) == 0
            ):
                return path
        return None

    def respawn_module(interpreter_path: str) -> None:
        if call.get("respawned"):
            raise RuntimeError("a module can move to another Python only once")
        request = json.dumps({**call, "respawned": True}).encode()
        sys.exit(subprocess.run([interpreter_path, *runner], input=request).returncode)

    vars(importlib.import_module("ansible.module_utils.common.respawn")).update(
        probe_interpreters_for_module=probe_interpreters_for_module, respawn_module=respawn_module
    )
