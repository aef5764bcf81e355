- hosts: web
  gather_facts: false
  tasks:
    - assert:
        that:
          - inventory_hostname != 'web2'
          - role == 'front'
        fail_msg: "{{ inventory_hostname }} is not welcome"
    - fail:
        msg: not this one either
      when: inventory_hostname == 'web3'
    - name: An undefined variable fails only its host
      command: touch {{ dir }}/{{ 'fine' if inventory_hostname == 'web1' else missing }}
    - assert:
        that: "'2.10' is version('2.9', '>')"
