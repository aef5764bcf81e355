- hosts: web1:web2:db1
  gather_facts: false
  tasks:
    - command: echo {{ role }}
      register: said
      changed_when: false
    - command: touch {{ dir }}/web-only
      when: "'web' in group_names"
    - command: touch {{ dir }}/both-conditions
      when:
        - said.stdout == 'front'
        - inventory_hostname is match('web2')
    - name: A step that every host skips
      command: touch {{ dir }}/never-{{ not_defined }}
      when: not_defined is defined
      register: never
    - command: touch {{ dir }}/saw-the-skip
      when: never is skipped and said is not changed and said is succeeded
    - command: touch {{ dir }}/literal-false
      when: false
    - debug:
        var: said.stdout_lines
    - debug:
        msg: only with -v
        verbosity: 1
