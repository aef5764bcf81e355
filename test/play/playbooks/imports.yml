- hosts: web1:web2
  gather_facts: false
  tags: site
  tasks:
    - import_tasks: tasks/outer.yml
      vars:
        word: imported
      when: inventory_hostname == 'web1'
      tags: wanted
    - shell: echo untagged >> {{ dir }}/ran
    - shell: echo always >> {{ dir }}/ran
      tags: [always]
    - shell: echo never >> {{ dir }}/ran
      tags: [never]
    - shell: echo never but wanted >> {{ dir }}/ran
      tags: [never, wanted]
