# Each job notes its mark in the execution_log and prints it. A step's name is the last word of its mark.
- hosts: all
  gather_facts: false
  vars:
    mark: echo "{{ run_name }} {{ inventory_hostname }} $STEP" | tee -a {{ execution_log }}
  tasks:
    - name: first
      shell: STEP=first; {{ mark }}; sleep {{ soak_index % 3 }}
      notify: handler
    - name: background
      shell: STEP=background; {{ mark }}; sleep {{ soak_index % 5 }}
      async: 600
      poll: 0
      register: job
    - name: background
      async_status:
        jid: "{{ job.ansible_job_id }}"
      register: asked
      until: asked.finished
      retries: 600
      delay: 2
    - block:
        - name: risky
          shell: STEP=risky; {{ mark }}; exit {{ 3 if soak_index % 10 == 9 else 0 }}
      rescue:
        - name: rescue
          shell: STEP=rescue; {{ mark }}
      always:
        - name: always
          shell: STEP=always; {{ mark }}
    - include_tasks: tasks/{{ 'odd' if soak_index % 2 else 'even' }}.yml
    - name: once
      shell: STEP=once; {{ mark }}
      run_once: true
  handlers:
    - name: handler
      shell: STEP=handler; {{ mark }}
