"""Loads Ansible's library, starts a server for later calls, and runs the call that is on stdin."""

import gc
import json
import os
import sys
from typing import Any, Dict, List

from .bundles import Importer
from .call import preload_modules, report_error, run_call
from .server import freeze_heap, start_server


def main(argv: List[str]) -> None:
    runner, server = argv[:4], argv[4:]
    _, _, cache, core = runner
    importer = Importer(cache)
    sys.meta_path.insert(0, importer)
    # Collecting what is loaded here would free nothing.
    gc.disable()
    try:
        importer.add_bundle(core)
        preload_modules(importer)
    except Exception as error:
        sys.exit(report_error(error))
    freeze_heap()
    gc.enable()

    def run_request(request: bytes) -> int:
        return run_call(importer, runner, parse_request(request))

    if server:
        start_server(server[0], server[1], run_request)
    request = sys.stdin.buffer.read()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os._exit(run_request(request) % 256)


def parse_request(request: bytes) -> Dict[str, Any]:
    """Parses the shell's NUL-separated fields, then the call's JSON. A respawned call has only JSON."""
    *fields, text = request.split(b"\0")
    call: Dict[str, Any] = json.loads(text)
    if fields:
        call["filesPath"], *job = map(os.fsdecode, fields)
        names = ["HOSTWAVE_RUN", "HOSTWAVE_HOST", "HOSTWAVE_JID"]
        call["environment"] = {**dict(zip(names, job)), **call["environment"]}
    return call
