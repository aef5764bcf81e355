- hosts: web1:web2:db1
  gather_facts: false
  tasks:
    - group_by: { key: "role_{{ role }}", parents: sorted }
    - add_host: { name: web3, groups: role_front, layer: added }
    - add_host:
        {
          name: twin,
          groups: twins,
          ansible_host: "{{ hostvars.web4.ansible_host }}",
          dir: "{{ hostvars.web4.dir }}",
        }
    - set_fact: { told_by: "{{ inventory_hostname }}" }
      delegate_to: web2
      delegate_facts: true
      when: role == "back"
- hosts: role_front:twins:!nobody_joins
  order: reverse_sorted
  serial: 1
  gather_facts: false
  tasks:
    - shell: echo {{ group_names | join(',') }} {{ layer }} {{ painted | default('-') }} {{ told_by | default('-') }} >> {{ dir }}/log
    - shell: echo {{ inventory_hostname }} >> {{ hostvars.db1.dir }}/order
