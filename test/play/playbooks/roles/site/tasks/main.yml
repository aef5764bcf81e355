- name: Write the page
  template: src=page.j2 dest={{ dir }}/page
  notify: "site : publish"
- include_tasks: "for-{{ role }}.yml"
