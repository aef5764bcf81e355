- name: A batch in which every host fails stops the playbook
  hosts: web
  gather_facts: false
  serial: 1
  tasks:
    - shell: touch {{ dir }}/tried; test {{ inventory_hostname }} != web2

- hosts: db
  gather_facts: false
  tasks:
    - command: touch {{ dir }}/never
