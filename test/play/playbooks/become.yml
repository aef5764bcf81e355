- hosts: web1
  gather_facts: false
  remote_user: "{{ login }}"
  become: true
  tasks:
    - command: id -un
      register: raised
    - command: id -un
      become: false
      register: plain
    - command: id -un
      become_user: "{{ other }}"
      register: switched
    - shell: echo {{ raised.stdout }} {{ plain.stdout == login }} {{ switched.stdout == other }} > {{ dir }}/users
