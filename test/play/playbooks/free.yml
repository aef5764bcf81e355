- name: One host gets to the last step while another is on the first
  hosts: web1:web2
  gather_facts: false
  strategy: free
  tasks:
    - shell: until test {{ inventory_hostname }} = web1 || test -e {{ dir }}/../web1/last; do sleep 0.1; done
    - command: touch {{ dir }}/last
      notify: finish
  handlers:
    - name: finish
      command: touch {{ dir }}/handled
