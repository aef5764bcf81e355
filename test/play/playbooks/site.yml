- import_playbook: environment.yml

- name: Files that are chosen by what a host said
  hosts: "{{ targets | default('web1:db1') }}"
  gather_facts: false
  vars_files:
    - [vars/missing.yml, "vars/{{ role }}.yml"]
  tasks:
    - command: echo {{ role }}
      register: said
    - template:
        src: "{{ said.stdout }}.j2"
        dest: "{{ dir }}/chosen"
    - set_fact: first=1 second="two {{ tier }}"
    - shell: echo {{ first }} {{ second }} > {{ dir }}/pairs
    - name: Retries need no condition
      shell: echo try >> {{ dir }}/tries; test $(wc -l < {{ dir }}/tries) = 2
      retries: 3
      delay: 0
    - shell: exit {{ item }}
      loop: [0, 1]
      register: mixed
      ignore_errors: true
    - shell: echo {{ mixed.failed }} {{ mixed.msg }} {{ mixed.results | map(attribute='rc') | join }} > {{ dir }}/mixed
