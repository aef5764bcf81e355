"""Keeps a module's arguments out of its result, which the job directory stores."""

import contextlib
import io
import json
import re
import sys
from types import ModuleType
from typing import Any, Dict, Iterable, Set

# From ansible-core 2.22 on, modules register their secrets here, and leave the masking to the controller.
REGISTRY_MODULE = "ansible.module_utils._internal._secrets"


def omit_arguments(basic: ModuleType, arguments_json: str) -> None:
    """Patches `AnsibleModule` in `basic`, which otherwise copies every argument to `invocation`."""
    module_class = vars(basic)["AnsibleModule"]
    print_result = module_class._return_formatted

    def print_without_arguments(module: Any, result: Dict[str, Any]) -> None:
        # The key stays, since Ansible fills in a missing one, and the worker finds the result by it.
        result["invocation"] = {}
        if REGISTRY_MODULE not in sys.modules:
            print_result(module, result)
            return
        secrets = get_registered_secrets() | {str(value) for value in module.no_log_values}
        result["_ansible_hostwave_secrets"] = list(secrets)
        with contextlib.redirect_stdout(io.StringIO()) as output:
            print_result(module, result)
        sys.stdout.write(replace_with_references(output.getvalue(), secrets, arguments_json))

    module_class._return_formatted = print_without_arguments


def get_registered_secrets() -> Set[str]:
    registry = sys.modules.get(REGISTRY_MODULE)
    return set(vars(registry)["_secret_masker"]._secrets) if registry else set()


def replace_with_references(result_json: str, secrets: Iterable[str], arguments_json: str) -> str:
    """Replaces each secret that is in `arguments_json` with its offsets there, as U+0001 START,END U+0001.

    The worker has the same `arguments_json`, and restores the text. JSON has no raw U+0001.
    """
    encoded = {json.dumps(secret)[1:-1] for secret in secrets if secret}
    offsets = {text: arguments_json.index(text) for text in encoded if text in arguments_json}
    if not offsets:
        return result_json
    pattern = "|".join(map(re.escape, sorted(offsets, key=len, reverse=True)))
    return re.sub(
        pattern,
        lambda match: f"\x01{offsets[match[0]]},{offsets[match[0]] + len(match[0])}\x01",
        result_json,
    )
