"""Calls the filters, tests and lookups of the user's own Ansible for hostwave.

Each line of input is a request in JSON, and gets one line of reply. The first lists what to load.
"""

from __future__ import annotations

import base64
import datetime
import importlib
import json
import os
import signal
import tempfile
from collections.abc import Iterable, Mapping
from typing import Any

DEFAULT_COLLECTIONS_PATH = "~/.ansible/collections:/usr/share/ansible/collections"


def load_plugins(init_message: dict[str, Any], directory: str) -> None:
    """Ansible reads its settings when it is imported, so the environment is set first."""
    if os.path.exists(init_message.get("configFile", "")):
        os.environ["ANSIBLE_CONFIG"] = init_message["configFile"]
    collections = [path for path in init_message["collections"] if os.path.isdir(path)]
    if collections:
        others = os.environ.get("ANSIBLE_COLLECTIONS_PATH", DEFAULT_COLLECTIONS_PATH)
        os.environ["ANSIBLE_COLLECTIONS_PATH"] = ":".join([*collections, others])

    loader = importlib.import_module("ansible.plugins.loader")
    # Before ansible-core 2.15, importing the loader was enough.
    getattr(loader, "init_plugin_loader", lambda: None)()
    for name, source in init_message["sources"].items():
        path = os.path.join(directory, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(base64.b64decode(source))
        getattr(loader, name.split("/")[0] + "_loader").add_directory(os.path.dirname(path))


def find_missing_collection(kind: str, name: str) -> str | None:
    """The collection that a name belongs to, or is redirected to, if it is not installed."""
    seen = set()
    while name and name not in seen:
        seen.add(name)
        full_name = (
            name.replace("ansible.legacy.", "ansible.builtin.") if "." in name else "ansible.builtin." + name
        )
        *collection, rest = full_name.split(".", 2)
        try:
            package = importlib.import_module(".".join(["ansible_collections", *collection]))
        except ImportError:
            return ".".join(collection) if len(collection) == 2 else None
        routes = getattr(package, "_collection_meta", {}).get("plugin_routing", {})
        name = routes.get(kind, {}).get(rest, {}).get("redirect", "")
    return None


def has_moved_to_utils(name: str) -> bool:
    """Ansible still redirects `ipaddr` and its family to ansible.netcommon, which no longer has them."""
    routes = importlib.import_module("ansible_collections.ansible.builtin")._collection_meta["plugin_routing"]
    if not routes["filter"].get(name, {}).get("redirect", "").startswith("ansible.netcommon."):
        return False
    try:
        return not has_plugin("filter", name)
    except Exception:
        return True


def has_plugin(kind: str, name: str) -> bool:
    loader = getattr(importlib.import_module("ansible.plugins.loader"), kind + "_loader")
    try:
        return bool(loader.has_plugin(name) if kind == "lookup" else loader.get(name))
    except KeyError:
        return False


def to_json_value(value: object) -> object:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    return list(value) if isinstance(value, Iterable) else str(value)


def call_plugin(request: dict[str, Any]) -> object:
    """Goes through a template, since plugins rely on the context that Ansible sets up for one."""
    templating = importlib.import_module("ansible.template")
    arguments = "*hostwave_call.positional[1:], **hostwave_call.named"
    expression = {
        "filter": f"hostwave_call.positional[0] | {request['name']}({arguments})",
        "test": f"hostwave_call.positional[0] is {request['name']}({arguments})",
        "lookup": "query(hostwave_call.name, *hostwave_call.positional, **hostwave_call.named)",
    }[request["kind"]]
    variables = {**(request.pop("variables") or {}), "hostwave_call": request}
    loader = importlib.import_module("ansible.parsing.dataloader").DataLoader()
    loader.set_basedir(variables.get("playbook_dir", "/"))
    # The arguments are data, and must not be rendered again.
    if hasattr(templating, "trust_as_template"):
        return templating.Templar(loader, variables=variables).evaluate_expression(
            templating.trust_as_template(expression)
        )
    unsafe = importlib.import_module("ansible.utils.unsafe_proxy").wrap_var(variables)
    text = templating.Templar(loader, variables=unsafe).template("={{ (" + expression + ") | to_json }}")
    return json.loads(text[1:])


def handle_request(request: dict[str, Any]) -> dict[str, object]:
    kind, name = request["kind"], request["name"]
    if not all(part.isidentifier() for part in name.replace("-", "_").split(".")):
        return {}
    if kind == "filter" and has_moved_to_utils(name):
        name = request["name"] = "ansible.utils." + name
    collection = find_missing_collection(kind, name)
    try:
        if not has_plugin(kind, name):
            return {"collection": collection} if collection else {}
    except Exception:
        if collection:
            return {"collection": collection}
        raise
    return {"value": call_plugin(request) if "positional" in request else True}


def main() -> None:
    # Plugins may print, or read their input, so the protocol uses duplicated descriptors.
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDWR), 0)
    os.dup2(0, 1)
    with tempfile.TemporaryDirectory(prefix="hostwave-plugins-") as directory:
        load_plugins(json.loads(requests.readline()), directory)
        print("{}", file=replies, flush=True)
        for line in requests:
            request = json.loads(line)
            # Either timer ends this process, whatever a plugin is stuck in.
            signal.alarm(request["seconds"])
            signal.setitimer(signal.ITIMER_PROF, request.get("cpuSeconds", 0))
            try:
                reply = json.dumps(handle_request(request), default=to_json_value)
            except Exception as error:
                is_undefined = type(error).__name__ == "AnsibleUndefinedVariable"
                reply = json.dumps({"undefined" if is_undefined else "error": str(error)})
            signal.alarm(0)
            signal.setitimer(signal.ITIMER_PROF, 0)
            print(reply, file=replies, flush=True)


main()
