- hosts: web1:web2:web3
  gather_facts: false
  pre_tasks:
    - shell: echo pre >> {{ dir }}/order
      notify: reload
  tasks:
    - shell: echo first >> {{ dir }}/order
      notify: [restart, reload]
      changed_when: inventory_hostname != 'web2'
    - shell: echo second >> {{ dir }}/order
      notify: reload
    - name: An ignored failure notifies nobody
      command: /bin/false
      ignore_errors: true
      notify: unused
    - name: A failed host runs no handler
      command: test {{ inventory_hostname }} != web3
  post_tasks:
    - shell: echo post >> {{ dir }}/order
      notify: everything
    - meta: flush_handlers
    - shell: echo last >> {{ dir }}/order
  handlers:
    - name: reload
      shell: echo reload >> {{ dir }}/order
      listen: everything
    - name: restart
      shell: echo restart >> {{ dir }}/order
      notify: announce
    - name: announce
      shell: echo announce >> {{ dir }}/order
      listen: [everything]
    - name: unused
      shell: echo unused >> {{ dir }}/order
