"""The runner of Ansible's modules on a host. It requires only Python 3.6 and the standard library."""
