systemctl stop tt-generated tt-listener.socket tt-all.target 'tt-a\x2bb'
umount /srv/t/volume
rm /etc/systemd/system/multi-user.target.wants/tt-local.service
