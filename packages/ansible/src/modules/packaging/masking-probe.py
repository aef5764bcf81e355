"""An Ansible module that repeats its no_log argument in each part of a result."""

from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule({"password": {"no_log": True}})
text = "probe received " + module.params["password"]
module.warn(text)
module.fail_json(msg=text, nested={"items": [text]})
