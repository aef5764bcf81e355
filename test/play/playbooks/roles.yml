- hosts: web1:db1
  gather_facts: false
  vars: { strength: play-var }
  pre_tasks:
    - shell: echo before {{ title }} {{ tool_colour is defined }} >> {{ dir }}/log
  roles:
    - base
    - { role: site, title: from a parameter, tags: site }
    - { role: base, when: role == "back" }
  tasks:
    - include_role: { name: tool }
      vars: { tool_colour: "{{ item }}" }
      loop: [red, blue]
    - shell: echo private {{ tool_colour is defined }} >> {{ dir }}/log
    - include_role: { name: "{{ wanted }}", tasks_from: spare, public: true }
      vars: { wanted: tool }
    - shell: echo public {{ tool_colour }} {{ ansible_play_role_names | unique | join('+') }} >> {{ dir }}/log
    - import_role: { name: checked }
      vars: { size: "{{ 3 if role == 'front' else 'large' }}" }
