- hosts: web1:db1
  gather_facts: false
  tasks:
    - include_vars: "{{ item }}"
      with_first_found: ["{{ missing }}.yml", "{{ role }}.yml", common.yml]
    - include_vars: { dir: vars/layers }
    - include_vars: { file: layers/20.yml, name: boxed }
    - shell: echo {{ b }} {{ c }} {{ boxed.a }} >> {{ dir }}/log
    - include_tasks:
        file: tasks/count.yml
        apply: { environment: { MARK: applied } }
      vars: { step: "{{ outer * 10 }}" }
      loop: [1, 2, 3]
      loop_control: { loop_var: outer }
      when: outer != 3 or role == "back"
    - include_tasks: tasks/count.yml
      when: false
    - shell: echo {{ ansible_loop.index }}/{{ ansible_loop.length }} {{ item.key }} {{ ansible_loop.last }} >> {{ dir }}/log
      with_dict: { one: 1, two: 2, three: 3 }
      loop_control: { extended: true, break_when: item.value == 2 }
    - action: shell echo {{ item.0 }}{{ item.1 }} >> {{ dir }}/log
      with_nested: [[a, b], [1]]
    - local_action: { module: shell, cmd: "echo local >> {{ dir }}/log" }
