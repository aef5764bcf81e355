- name: publish
  shell: echo published {{ title }} >> {{ dir }}/log
