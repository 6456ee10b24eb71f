umount --lazy /srv/t/outer
rm /srv/t/trigger
