- hosts: web1:db1
  gather_facts: false
  vars:
    listen: [80, 443]
  tasks:
    - template:
        src: site.conf.j2
        dest: "{{ dir }}/site.conf"
        mode: "0640"
    - name: The same again changes nothing
      template: src=site.conf.j2 dest={{ dir }}/site.conf mode=0640
    - name: Into a folder, from a source that depends on the host
      template:
        src: "{{ role }}.j2"
        dest: "{{ dir }}/"
    - copy:
        src: "{{ item }}"
        dest: "{{ dir }}/{{ item }}"
        mode: 0600
      loop: [motd, report.sh]
    - script: report.sh {{ dir }}/reported {{ role }}
    - script: report.sh {{ dir }}/never
      args:
        creates: "{{ dir }}/reported"
    - raw: echo raw > {{ dir }}/raw
    - ansible.builtin.command:
        cmd: tee from-stdin
        chdir: "{{ dir }}"
        stdin: piped
        creates: "{{ unset | default(omit) }}"
    - stamp:
        path: "{{ dir }}/stamped"
      register: stamp
    - shell: echo {{ stamp.answer }} > {{ dir }}/answer
