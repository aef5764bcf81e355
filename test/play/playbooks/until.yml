- hosts: web1:web2
  gather_facts: false
  tasks:
    - name: Succeeds at the third attempt
      shell: echo try >> {{ dir }}/tries; wc -l < {{ dir }}/tries
      register: count
      until: count.stdout | int >= 3
      retries: 5
      delay: 0
    - shell: echo {{ count.attempts }} > {{ dir }}/attempts
    - name: Runs out of retries on one host
      shell: echo try >> {{ dir }}/more; test {{ inventory_hostname }} = web1
      register: probe
      until: probe is succeeded
      retries: 2
      delay: 0
    - name: Exits 0 but never meets the condition
      shell: echo try >> {{ dir }}/default-retries
      register: quiet
      until: quiet.stdout == 'ready'
      delay: 0
      ignore_errors: true
    - shell: echo {{ quiet.failed }} {{ quiet.attempts }} > {{ dir }}/gave-up
