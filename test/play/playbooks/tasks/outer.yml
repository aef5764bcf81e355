- shell: echo outer {{ word }} >> {{ dir }}/ran
- shell: echo slow >> {{ dir }}/ran
  tags: slow
- import_tasks:
    file: inner.yml
