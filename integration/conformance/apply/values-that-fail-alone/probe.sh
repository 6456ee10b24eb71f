ls /srv/applied
getent passwd ann bob dan eve | cut -d: -f1,3,7
getent shadow ann dan | cut -d: -f1,2,5
getent group negative listed
stat -c '%a %n' /srv/true /srv/no-source /srv/mode /srv/no-user /srv/unset-user /srv/no-returns
cat /srv/mode /srv/lines
