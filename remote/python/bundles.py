"""Imports modules directly from the bundles in the host's cache, and caches their bytecode."""

import hashlib
import json
import marshal
import os
import sys
import zlib
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Dict, List, Optional, Tuple

# Bytecode is not cached below this much free disk space, which jobs need for their results.
RESERVED_BYTES = 32 * 2**20


class DamagedCacheError(Exception):
    """A bundle is missing, or its content does not match the hash in its name."""


class Bundle:
    """Python files as compressed JSON, in a file that is named for its SHA-256."""

    def __init__(self, path: str) -> None:
        self.path = path
        try:
            with open(path, "rb") as file:
                data = file.read()
        except OSError:
            raise DamagedCacheError(path) from None
        if hashlib.sha256(data).hexdigest() != os.path.basename(path):
            os.unlink(path)
            raise DamagedCacheError(path)
        self.files: Dict[str, str] = json.loads(zlib.decompress(data))
        self.directories = {name[:index] for name in self.files for index in find_slashes(name)}

    def get_bytes(self, name: str) -> bytes:
        return self.files[name].encode("latin-1")

    def get_code(self, name: str) -> CodeType:
        """Compiling costs more than running most modules, so each file is compiled once on a host."""
        tag = f"{sys.implementation.name}-{sys.hexversion:x}-{sys.flags.optimize}"
        path = f"{self.path}.compiled/{tag}.{name.replace('/', '.')}"
        code = read_compiled(path)
        if code is None:
            code = compile(self.get_bytes(name), f"{self.path}/{name}", "exec", dont_inherit=True)
            write_compiled(path, code)
        return code


def find_slashes(path: str) -> List[int]:
    return [index for index, character in enumerate(path) if character == "/"]


def compute_checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "big")


def read_compiled(path: str) -> Optional[CodeType]:
    try:
        with open(path, "rb") as file:
            expected, data = file.read(4), file.read()
    except OSError:
        return None
    return marshal.loads(data) if data and compute_checksum(data) == expected else None


def write_compiled(path: str, code: CodeType) -> None:
    """A file that a full disk or a concurrent writer corrupts fails its checksum, and is recompiled."""
    data = marshal.dumps(code)
    directory = os.path.dirname(path)
    try:
        disk = os.statvfs(os.path.dirname(directory))
        if disk.f_bavail * disk.f_frsize < RESERVED_BYTES:
            return
        if not os.path.isdir(directory):
            os.mkdir(directory, 0o700)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(compute_checksum(data) + data)
    except OSError:
        pass


class Importer:
    """A finder and loader for `sys.meta_path`. The bundle that was added last wins."""

    def __init__(self, cache: str) -> None:
        self.cache = cache
        self.bundles: List[Bundle] = []

    def add_bundle(self, bundle_id: str) -> Bundle:
        self.bundles.insert(0, Bundle(f"{self.cache}/{bundle_id}"))
        return self.bundles[0]

    def find_source(self, module: str) -> Optional[Tuple[Bundle, str]]:
        path = module.replace(".", "/")
        for bundle in self.bundles:
            for name in (f"{path}/__init__.py", f"{path}.py"):
                if name in bundle.files:
                    return bundle, name
        return None

    def find_spec(self, module: str, path: object = None, target: object = None) -> Optional[ModuleSpec]:
        found = self.find_source(module)
        if found is None and not any(module.replace(".", "/") in each.directories for each in self.bundles):
            return None
        is_package = found is None or found[1].endswith("/__init__.py")
        origin = found and f"{found[0].path}/{found[1]}"
        spec = ModuleSpec(module, self, origin=origin, is_package=is_package)  # type: ignore[arg-type]
        spec.has_location = found is not None
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """Returns None, so that Python creates a default module object."""

    def exec_module(self, module: ModuleType) -> None:
        found = self.find_source(module.__name__)
        if found:
            exec(found[0].get_code(found[1]), module.__dict__)

    def get_source(self, module: str) -> Optional[str]:
        """Tracebacks take their lines from here."""
        if module == "__main__":
            module = getattr(sys.modules[module].__spec__, "name", module)
        found = self.find_source(module)
        return found and found[0].get_bytes(found[1]).decode("utf-8", "replace")
