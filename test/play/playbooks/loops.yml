- hosts: web1:web2
  gather_facts: false
  vars:
    users:
      - { name: ana, shell: bash }
      - { name: bo, shell: zsh }
    limits: { files: 1024, procs: 64 }
  tasks:
    - shell: echo {{ item.name }}:{{ item.shell }} | tee -a {{ dir }}/users
      loop: "{{ users }}"
      register: added
    - copy:
        dest: "{{ dir }}/registered"
        content: "{{ added.results | map(attribute='stdout') | join(' ') }} {{ added.results[1].item.name }} {{ added.changed }}\n"
    - name: with_items flattens one level
      shell: echo {{ item }} >> {{ dir }}/flat
      with_items:
        - [a, b]
        - c
    - shell: echo {{ n }} {{ limit.key }}={{ limit.value }} >> {{ dir }}/limits
      loop: "{{ limits | dict2items }}"
      loop_control: { loop_var: limit, index_var: n, label: "{{ limit.key }}" }
    - name: Some items are skipped
      shell: echo {{ item }} >> {{ dir }}/odd
      loop: "{{ range(1, 4) | list }}"
      when: item is odd
    - name: Every item is skipped
      command: touch {{ dir }}/never
      loop: [1, 2]
      when: item > 5
    - name: No items
      command: touch {{ dir }}/never
      loop: []
    - name: The list is undefined, but so is the condition's
      command: touch {{ dir }}/never
      loop: "{{ nothing }}"
      when: nothing is defined
    - set_fact:
        total: "{{ (total | default(0) | int) + item }}"
      loop: [1, 2, 3]
    - name: A failed item does not stop the items after it
      shell: echo {{ item }} {{ total }} >> {{ dir }}/after-failure; test {{ inventory_hostname }}{{ item }} != web2x
      loop: [x, y]
    - command: touch {{ dir }}/end
