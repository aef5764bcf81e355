- hosts: db1
  gather_facts: false
  tasks:
    - command: echo primary
      register: standing

- hosts: web1:web2
  gather_facts: false
  vars:
    address: echo $SSH_CONNECTION | cut -d ' ' -f 3
  tasks:
    - shell: "{{ address }} > {{ dir }}/own"
    - shell: "{{ address }} > {{ dir }}/delegated"
      delegate_to: "{{ groups['db'][0] }}"
    - shell: "{{ address }} >> {{ dir }}/each"
      delegate_to: "{{ item }}"
      loop: [web3, web4]
    - shell: echo {{ inventory_hostname }} > {{ dir }}/local
      delegate_to: localhost
    - set_fact:
        mine: "{{ inventory_hostname }}-value"
    - copy:
        dest: "{{ dir }}/peers"
        content: "{{ hostvars.db1.standing.stdout }}{% for name in ['web1', 'web2'] %} {{ hostvars[name].mine }}{% endfor %}\n"
