- hosts: web1:web2
  gather_facts: false
  tasks:
    - name: Start a job that cannot end yet
      shell: until test -e {{ dir }}/go; do sleep 0.1; done; echo built on {{ inventory_hostname }}
      async: 100
      poll: 0
      register: build
    - async_status:
        jid: "{{ build.ansible_job_id }}"
      register: early
    - shell: echo {{ early.finished | int }} > {{ dir }}/go
    - async_status:
        jid: "{{ build.ansible_job_id }}"
      register: late
      until: late.finished
      retries: 300
      delay: 0.2
    - shell: echo {{ late.rc }} {{ late.stdout }} > {{ dir }}/built
    - command: echo polled
      async: 100
      poll: 1
      register: polled
    - shell: echo {{ polled.stdout }} {{ polled.finished | int }} > {{ dir }}/polled
    - name: The time limit fails the task
      command: sleep 60
      async: 1
      poll: 1
      when: inventory_hostname == 'web2'
    - command: touch {{ dir }}/end
