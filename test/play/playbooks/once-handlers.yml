- hosts: web1:web2:web3
  gather_facts: false
  tasks:
    - command: /bin/true
      run_once: true
      notify: from the leader
    - command: /bin/true
      when: inventory_hostname != 'web1'
      notify: "{{ 'only' }} once"
    - name: The leader's condition decides for all
      command: touch {{ dir }}/never
      run_once: true
      when: inventory_hostname == 'web2'
      register: passed
    - shell: echo {{ passed is skipped }} > {{ dir }}/passed
  handlers:
    - name: from the leader
      command: touch {{ dir }}/told
    - name: only once
      command: touch {{ dir }}/handled
      run_once: true
