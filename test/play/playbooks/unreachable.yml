- hosts: web1:web2:gone
  gather_facts: false
  tasks:
    - debug:
        msg: needs no connection
    - ping:
      ignore_errors: true
    - command: test {{ inventory_hostname }} = web1
    - shell: echo {{ ansible_play_hosts | join(',') }} of {{ ansible_play_hosts_all | join(',') }} > {{ dir }}/left

- name: Hosts that dropped out stay out
  hosts: web2:gone:db1
  gather_facts: false
  tasks:
    - command: touch {{ dir }}/second-play
