- name: Exactly the percentage is not over it
  hosts: web
  gather_facts: false
  max_fail_percentage: 25
  tasks:
    - command: test {{ inventory_hostname }} != web1
    - command: touch {{ dir }}/one-down
    - command: test {{ inventory_hostname }} != web2
    - command: touch {{ dir }}/two-down

- hosts: db
  gather_facts: false
  tasks:
    - command: touch {{ dir }}/never
