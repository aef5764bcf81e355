- name: Unreachable hosts do not count towards the percentage
  hosts: web1:gone
  gather_facts: false
  max_fail_percentage: 0
  tasks:
    - ping:
    - command: touch {{ dir }}/went-on

- name: But they are fatal
  hosts: web2:also-gone
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - ping:
    - command: touch {{ dir }}/never
