- name: A canary, then half at a time
  hosts: web:db
  gather_facts: false
  serial: [1, "50%"]
  tasks:
    - shell: echo {{ ansible_play_batch | join(',') }} $(ls {{ dir }}/../*/done 2>/dev/null | wc -l) > {{ dir }}/batch
    - command: touch {{ dir }}/done
    - shell: echo {{ inventory_hostname }} >> {{ dir }}/../once-per-batch
      run_once: true
