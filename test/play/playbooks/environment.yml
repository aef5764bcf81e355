- hosts: web1
  gather_facts: false
  environment:
    OUTER: play
    SHADOWED: play
  vars:
    proxy: { PORT: 3128 }
  tasks:
    - shell: echo "$OUTER $SHADOWED $AWKWARD" > {{ dir }}/merged
      environment:
        SHADOWED: "{{ inventory_hostname }}"
        AWKWARD: it's $(not) run
    - shell: echo "$OUTER $SHADOWED $PORT" > {{ dir }}/from-variable
      environment: "{{ proxy }}"
