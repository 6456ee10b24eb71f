umount '/srv/t/with space' /srv/t/bound
sed -i 's|^/swapfile|/dev/sdx5|' /etc/fstab
