- name: Migrate
  hosts: db
  gather_facts: false
  tasks:
    - shell: echo 42 | tee schema chdir={{ dir }} creates=schema
      register: migration
    - set_fact:
        schema: "{{ migration.stdout | int }}"
        share: "{{ (migration.stdout | int / 2) | round(1) }}"

- name: Deploy
  hosts: web1:web2
  gather_facts: false
  serial: [1, "100%"]
  vars:
    keep: 2
    users:
      - { name: ana, groups: [admin, dev] }
      - { name: bo, groups: [] }
  environment:
    API_VERSION: 2.0
  tasks:
    - command:
        cmd: mkdir -p {{ dir }}/releases/{{ item }}
        creates: "{{ dir }}/releases/{{ item }}"
      loop: [1.0, 1.5, 2.0, 2.0]
    - command: ls {{ dir }}/releases
      register: releases
      changed_when: false
      check_mode: false
    - name: Prune old releases
      shell: rmdir releases/{{ item | quote }} && echo {{ item }} $API_VERSION >> pruned
      args: { chdir: "{{ dir }}" }
      with_items: "{{ (releases.stdout_lines | sort)[:-keep] }}"
    - copy:
        dest: "{{ dir }}/settings.yml"
        content: "{{ {'users': users, 'schema': hostvars.db1.schema, 'share': hostvars.db1.share} | to_nice_yaml(indent=2) }}"
      notify: Restart
  handlers:
    - name: Restart
      shell: echo restart >> {{ dir }}/log
      notify: Announce
    - name: Announce
      shell: echo {{ inventory_hostname }} >> {{ hostvars.db1.dir }}/deployed
      delegate_to: "{{ groups.db | first }}"
