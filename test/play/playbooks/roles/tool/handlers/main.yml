- name: oil the tool
  shell: echo oiled >> {{ dir }}/log
