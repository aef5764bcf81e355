"""Does what the soak's shell job does, as one of Ansible's modules."""

import time

from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule(
    argument_spec={"execution_log": {}, "mark": {}, "seconds": {"type": "int"}, "rc": {"type": "int"}}
)
mark, rc = module.params["mark"], module.params["rc"]
with open(module.params["execution_log"], "a") as execution_log:
    execution_log.write(mark + "\n")
time.sleep(module.params["seconds"])
if rc:
    module.fail_json(msg="as planned", rc=rc, stdout=mark)
module.exit_json(changed=True, rc=rc, stdout=mark)
