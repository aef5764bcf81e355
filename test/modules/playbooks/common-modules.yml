# The modules that most roles use. The last task leaves what each one answered in /root/answers.json.
- hosts: all
  become: true
  gather_facts: false
  # In check mode a task may lack what an earlier one would have made. That failure is compared too.
  ignore_errors: true
  tasks:
    - apt: { name: hello }
      register: r_apt
    - package: { name: unzip }
      register: r_package
    - service: { name: cron, state: stopped }
      register: r_service
    - systemd_service: { name: cron, enabled: false }
      register: r_systemd_service
    - group: { name: app, gid: 2000 }
      register: r_group
    - user: { name: app, uid: 2000, group: app, shell: /bin/sh }
      register: r_user
    - file: { path: /srv/app, state: directory, owner: app, mode: "0750" }
      register: r_file
    - lineinfile: { path: /srv/app/env, line: PORT=80, regexp: ^PORT=, create: true }
      register: r_lineinfile
    - blockinfile: { path: /srv/given/notes, block: "one\ntwo" }
      register: r_blockinfile
    - replace: { path: /srv/given/notes, regexp: old, replace: new }
      register: r_replace
    - stat: { path: /srv/given/notes }
      register: r_stat
    - find: { paths: /srv/given, patterns: "not*" }
      register: r_find
    - cron: { name: tidy, minute: "5", job: /bin/true }
      register: r_cron
    - git: { repo: /srv/given/repo, dest: /srv/checkout }
      register: r_git
    - get_url: { url: "file:///etc/debian_version", dest: /srv/app/version, mode: "0600" }
      register: r_get_url
    - unarchive: { src: "{{ archive }}", dest: /srv/given, owner: root }
      register: r_unarchive
    - ansible.posix.authorized_key:
        user: app
        key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA test
      register: r_authorized_key
    - community.general.ini_file: { path: /srv/app/app.ini, section: web, option: port, value: "80" }
      register: r_ini_file

    - copy:
        dest: /root/answers.json
        content: >-
          [{% for name in query('varnames', '^r_') | sort %}{% set answer = lookup('vars', name) %}
          {{ [name, answer.changed, answer.failed, answer.keys() | sort] | to_json }}{{ '' if loop.last else ',' }}
          {% endfor %}]
      check_mode: false
      ignore_errors: false
