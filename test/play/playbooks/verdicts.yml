- hosts: web1:web2
  gather_facts: false
  tasks:
    - shell: exit 3
      register: three
      failed_when: three.rc not in [0, 3]
      changed_when: three.rc == 0
    - shell: echo oops >&2; exit 1
      register: broken
      ignore_errors: yes
    - fail:
        msg: ignored too
      ignore_errors: "{{ broken is failed }}"
    - shell: echo {{ three.failed }} {{ three.changed }} {{ broken.rc }} {{ broken.stderr }} > {{ dir }}/seen
    - command: touch {{ dir }}/made
      args:
        creates: "{{ dir }}/seen"
    - command: rm {{ dir }}/absent removes={{ dir }}/absent
    - name: Exit 0 can be a failure
      command: echo {{ inventory_hostname }}
      register: name
      failed_when:
        - name.rc == 0
        - "'web2' in name.stdout"
    - command: touch {{ dir }}/end
