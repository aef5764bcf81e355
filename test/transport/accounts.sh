#!/bin/sh
# Runs on a systemd host, and creates an account for each login outcome that the tests cover.
set -eu

for user in expired banned stale disabled false sftp code exempt push password-first twice; do
  useradd --create-home --shell /bin/sh --password "$(getent shadow pw | cut -d: -f2)" "$user"
  cp -r /home/ops/.ssh "/home/$user/"
done
chage --expiredate 1 expired
chage --lastday 0 stale
usermod --shell /usr/sbin/nologin disabled
usermod --shell /bin/false false
echo '-:banned:ALL' >>/etc/security/access.conf

echo 'HOTP code - 3132333435363738393031323334353637383930' >/etc/users.oath
chmod 600 /etc/users.oath
# The account "push" stands for one whose owner never approves a notification on their phone.
cat - /etc/pam.d/sshd >/etc/pam.d/sshd.new <<'END'
auth sufficient pam_succeed_if.so user = exempt
auth [success=ignore default=1] pam_succeed_if.so user = code
auth [success=done default=die] pam_oath.so usersfile=/etc/users.oath
auth [success=ignore default=1] pam_succeed_if.so user = push
auth requisite pam_exec.so /usr/bin/sleep 600
account requisite pam_access.so
END
mv /etc/pam.d/sshd.new /etc/pam.d/sshd
echo 'Authorised use only.' >/etc/issue.net
