# Starts a long job on every host, does something else meanwhile, and then collects the job's result.
#
#   hostwave play examples/start-now-check-later.yml -i inventory -e source=/srv/data
- name: Back up, and check later
  hosts: all
  gather_facts: false
  vars:
    source: /etc
    archive: "/var/tmp/{{ inventory_hostname }}-backup.tar.gz"
    check_every: 10

  tasks:
    - name: Start the backup
      command: tar -czf {{ archive | quote }} -C {{ source | quote }} .
      async: 7200
      poll: 0
      register: backup

    - name: Meanwhile, note the free space
      command: df -Pk {{ archive | dirname | quote }}
      register: space
      changed_when: false

    - name: Wait for the backup
      async_status:
        jid: "{{ backup.ansible_job_id }}"
      register: job
      until: job.finished
      retries: 720
      delay: "{{ check_every }}"

    - name: Report
      debug:
        msg: "{{ archive }} is written; {{ space.stdout_lines[1].split()[3] }} KB were free at the start"
