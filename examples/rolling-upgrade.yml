# Upgrades a fleet a few hosts at a time: one canary, then a quarter of the hosts per batch.
# Each host is drained, upgraded, rebooted if it has to be, checked and put back. One failure stops the rest.
#
#   hostwave play examples/rolling-upgrade.yml -i inventory --lock maintenance -d
#
# The commands are for Debian, behind a load balancer that watches for a drain file. Replace any with -e.
- name: Rolling upgrade
  hosts: web
  become: true
  gather_facts: false
  serial: [1, "25%"]
  max_fail_percentage: 0
  vars:
    drain_file: /var/www/drain
    upgrade_command: apt-get update && apt-get -y upgrade
    reboot_marker: /var/run/reboot-required
    health_command: curl -fsS http://localhost/health

  pre_tasks:
    - name: Take the host out of service
      copy:
        dest: "{{ drain_file }}"
        content: "upgrading\n"

  tasks:
    - name: Upgrade the packages
      shell: "{{ upgrade_command }}"
      environment:
        DEBIAN_FRONTEND: noninteractive
      async: 3600
      poll: 15

    - name: See whether a reboot is due
      command: test -e {{ reboot_marker | quote }}
      register: marker
      failed_when: marker.rc > 1
      changed_when: marker.rc == 0
      notify: Reboot

  handlers:
    - name: Reboot
      reboot:
        reboot_timeout: 900
        reboot_command: "{{ reboot_command | default(omit) }}"
        boot_time_command: "{{ boot_time_command | default(omit) }}"

  post_tasks:
    - name: Wait until the service answers
      shell: "{{ health_command }}"
      register: health
      until: health.rc == 0
      retries: 30
      delay: 2
      changed_when: false

    - name: Put the host back in service
      command: rm {{ drain_file | quote }}
