"""The one file that a host's Python is given: RUNNER OLDEST_PYTHON CACHE CORE_BUNDLE [SERVER_FILE LOGIN_PID].

It uses only syntax that every Python version parses, so that an unsupported version can report an error.
"""

import json
import os
import sys
import types

# The worker fills this with the other files of this directory, each after those that it imports.
SOURCES = {}  # type: dict[str, str]

if sys.version_info < tuple(map(int, sys.argv[1].split("."))):
    found = "{} is {}.{}".format(sys.executable, *sys.version_info)
    print(json.dumps({"_hostwave_error": "python_too_old", "detail": found}))
    sys.exit(1)

# Python put the cache on its path, as the directory of this script.
sys.path = [entry for entry in sys.path if entry != os.path.realpath(sys.argv[2])]
sys.modules["hostwave"] = types.ModuleType("hostwave")
for name, source in SOURCES.items():
    module = sys.modules["hostwave." + name] = types.ModuleType("hostwave." + name)
    module.__package__ = "hostwave"
    exec(compile(source, "hostwave/" + name + ".py", "exec"), module.__dict__)
sys.modules["hostwave.main"].main(sys.argv)
