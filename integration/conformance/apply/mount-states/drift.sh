umount /srv/t/absent-mounted /srv/t/mounted-present
mount /srv/t/mounted-unmounted
mount -t tmpfs tmpfs /srv/t/ghost-absent
sed -i -e '\|/ghost-mounted|d' -e '\|/mounted-mounted|s/noexec/ro/' /etc/fstab
