- hosts: web
  gather_facts: false
  any_errors_fatal: true
  serial: 3
  tasks:
    - command: /bin/false
      ignore_errors: true
    - shell: touch {{ dir }}/reached; test {{ inventory_hostname }} != web2
    - command: touch {{ dir }}/never
