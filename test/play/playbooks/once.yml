- hosts: web1:web2:web3
  gather_facts: false
  tasks:
    - command: test {{ inventory_hostname }} != web1
    - name: The first host that is left runs it
      shell: echo {{ inventory_hostname }} | tee -a {{ dir }}/../leaders
      run_once: true
      register: leader
    - set_fact:
        token: "from-{{ inventory_hostname }}"
      run_once: true
    - shell: echo {{ leader.stdout }} {{ token }} > {{ dir }}/shared
    - name: Its failure stops every host
      command: /bin/false
      run_once: true
    - command: touch {{ dir }}/never
