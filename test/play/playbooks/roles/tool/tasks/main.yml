- shell: echo tool {{ tool_colour }} {{ ansible_parent_role_names | default([]) | length }} >> {{ dir }}/log
  notify: oil the tool
- meta: end_role
  when: tool_colour == "red"
- shell: echo tool is done >> {{ dir }}/log
