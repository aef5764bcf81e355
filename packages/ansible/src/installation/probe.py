"""Prints where this Python has Ansible. It imports none of it, which would take a second."""

import importlib.util
import json
import site
import sys

# With -c, the first entry is the working directory, where a directory may be named "ansible".
sys.path = [directory for directory in sys.path if directory]
spec = importlib.util.find_spec("ansible")
print(
    json.dumps(
        {
            "python": sys.executable,
            "init": spec and spec.origin,
            "importPath": sys.path,
            "userSite": site.getusersitepackages(),
        }
    )
)
