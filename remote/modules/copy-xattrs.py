# Copies the extended attributes of argv[1] to argv[2], for hosts whose cp cannot.
import os
import sys

ACL = "system.posix_acl_access"
source, dest = sys.argv[1:]
if ACL in os.listxattr(dest):
    os.removexattr(dest, ACL)
for name in os.listxattr(source):
    try:
        os.setxattr(dest, name, os.getxattr(source, name))
    except PermissionError:
        if name == ACL:
            raise
