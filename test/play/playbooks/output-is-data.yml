- hosts: web1
  gather_facts: false
  tasks:
    - shell: printf '%s%s 6 * 7 }}' '{' '{'
      register: hostile
    - set_fact:
        kept: "{{ hostile.stdout }}"
      no_log: true
    - copy:
        dest: "{{ dir }}/{{ n }}"
        content: "{{ item }} {{ indirect }} {{ hostvars[inventory_hostname].kept }}\n"
      vars:
        indirect: "{{ kept }}"
      loop: "{{ hostile.stdout_lines }}"
      loop_control: { index_var: n }
