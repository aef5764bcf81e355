"""Records the result that Ansible, 2.19 or later, gives for each case in a file such as recorded.json.

Run it with Ansible's own Python: python test/templates/record.py test/templates/recorded.json
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from ansible.parsing.dataloader import DataLoader
from ansible.plugins.loader import init_plugin_loader
from ansible.release import __version__
from ansible.template import Templar, trust_as_template


def mark_trusted(value):
    if isinstance(value, dict):
        return {key: mark_trusted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [mark_trusted(item) for item in value]
    return trust_as_template(value) if isinstance(value, str) else value


def render_case(template, variables, directory):
    loader = DataLoader()
    loader.set_basedir(directory)
    visible = {**mark_trusted(variables), "playbook_dir": directory, "ansible_search_path": [directory]}
    templar = Templar(loader, {**visible, "vars": visible})
    try:
        value = templar.template(mark_trusted(template))
        return {
            "value": json.loads(json.dumps(value, default=lambda date: date.isoformat(), allow_nan=False))
        }
    except Exception:
        return {"fails": True}


path = Path(sys.argv[1]).resolve()
record = json.loads(path.read_text())
init_plugin_loader()
os.environ.update(record["env"])
with tempfile.TemporaryDirectory() as directory:
    for name, text in record["files"].items():
        Path(directory, name).parent.mkdir(parents=True, exist_ok=True)
        Path(directory, name).write_text(text)
    templates = [case["template"] for case in record["cases"]]
    record["cases"] = [
        {"template": text, **render_case(text, record["variables"], directory)} for text in templates
    ]
path.write_text(json.dumps({**record, "ansible": __version__}, ensure_ascii=False))
