{ crontab -l; echo '5 5 * * * /bin/true late'; } >/srv/edited
crontab /srv/edited
