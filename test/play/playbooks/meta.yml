- hosts: web
  serial: 2
  gather_facts: false
  tasks:
    - shell: echo one >> {{ dir }}/log
      throttle: 1
    - meta: reset_connection
    - pause: { seconds: 1 }
    - meta: end_play
      when: inventory_hostname == "web1"
    - shell: echo never >> {{ dir }}/log
- hosts: web1:web2:gone
  gather_facts: false
  tasks:
    - ping:
      ignore_unreachable: true
      register: pinged
    - meta: end_host
      when: pinged is unreachable
    - fail:
      when: inventory_hostname == "web2"
    - meta: clear_host_errors
- hosts: web1:web2:web3
  serial: [1, 2]
  vars_prompt:
    - { name: asked, default: by default, private: false }
  tasks:
    - meta: clear_facts
    - meta: end_batch
      when: inventory_hostname == "web1"
    - shell: echo again {{ asked }} {{ ansible_system | default('cleared') }} >> {{ dir }}/log
