- set_fact: { total: "{{ total | default(0) + step }}" }
- shell: echo {{ outer }}-{{ item }} {{ total }} $MARK >> {{ dir }}/log
  loop: [x, y]
  tags: inner
