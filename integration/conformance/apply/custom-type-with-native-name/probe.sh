cat /srv/motto /srv/host-db
grep -c 192.0.2.7 /etc/hosts || true
