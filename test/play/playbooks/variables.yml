- name: Variables from every source
  hosts: web1:web2:db1
  gather_facts: no
  vars:
    layer: play
    colour: play
    greeting: "hello {{ who }}"
    who: "{{ inventory_hostname | upper }}"
    release: beaten by -e
    ports: [80, 443]
  vars_files:
    - vars/common.yml
  tasks:
    - name: Play variables and files
      shell: echo {{ layer }} {{ colour }} {{ greeting }} {{ release }} {{ role }} {{ mode_bits }} > {{ dir }}/play
    - name: Task variables
      shell: echo {{ layer }} > {{ dir }}/task
      vars:
        layer: task
    - set_fact:
        layer: fact
        release: beaten by -e too
        doubled: "{{ ports | map('string') | list + ['8080'] }}"
        enabled: yes
    - name: Facts beat task variables
      shell: echo {{ layer }} {{ release }} {{ doubled | join(',') }} {{ enabled }} > {{ dir }}/fact
      vars:
        layer: task
    - copy:
        dest: "{{ dir }}/groups"
        content: "{{ group_names | join(' ') }} / {{ groups['web'] | join(' ') }} / {{ hostvars['db1'].role }}\n"

- name: Facts outlive a play, and play variables do not
  hosts: web1
  gather_facts: no
  tasks:
    - shell: echo {{ layer }} {{ greeting | default('gone') }} > {{ dir }}/later
