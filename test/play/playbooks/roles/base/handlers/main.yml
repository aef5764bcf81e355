- name: note base
  listen: base changed
  shell: echo handler of base >> {{ dir }}/log
