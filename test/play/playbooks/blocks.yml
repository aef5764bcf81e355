- hosts: web
  gather_facts: false
  force_handlers: true
  tasks:
    - block:
        - shell: echo try >> {{ dir }}/log
          notify: tidy
        - block:
            - name: The inner step
              shell: test {{ inventory_hostname }} = web1
          always:
            - shell: echo inner always >> {{ dir }}/log
        - shell: echo only web1 >> {{ dir }}/log
      rescue:
        - shell: echo rescue of {{ ansible_failed_task.name }} rc={{ ansible_failed_result.rc }} {{ word }} >> {{ dir }}/log
        - fail:
          when: inventory_hostname == "web3"
        - meta: end_host
          when: inventory_hostname == "web4"
      always:
        - shell: echo outer always >> {{ dir }}/log
      vars: { word: from-the-block }
    - block:
        - shell: echo never >> {{ dir }}/log
        - shell: echo nor this >> {{ dir }}/log
      when: false
    - shell: echo left {{ ansible_play_hosts | join(',') }} >> {{ dir }}/log
  handlers:
    - name: tidy
      shell: echo tidy >> {{ dir }}/log
