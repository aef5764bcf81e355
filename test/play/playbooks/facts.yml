- hosts: web1
  tasks:
    - shell: uname -m; uname -r; uname -n | cut -d . -f 1; uname -s
      register: uname
      changed_when: false
    - assert:
        that:
          - uname.stdout_lines == [ansible_architecture, ansible_kernel, ansible_hostname, ansible_system]
          - ansible_facts['os_family'] == ansible_os_family
          - ansible_distribution | length > 0
          - ansible_processor_vcpus >= 1
          - ansible_memtotal_mb > 10
    - command: touch {{ dir }}/agreed
