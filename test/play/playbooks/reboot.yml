# The "machine" is a file that holds its boot time.
- hosts: web1:web2
  gather_facts: false
  tasks:
    - shell: echo first > {{ dir }}/boot
    - reboot:
        reboot_command: /bin/echo second > {{ dir }}/boot
        boot_time_command: cat {{ dir }}/boot
        test_command: touch {{ dir }}/tested
        reboot_timeout: 60
      register: machine
    - shell: echo {{ machine.rebooted }} $(cat {{ dir }}/boot) > {{ dir }}/after
