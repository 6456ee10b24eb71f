grep -v '^# HEADER' /srv/app/app.conf /srv/second /srv/lines /srv/hosts /srv/log
stat -c '%a %n' /srv/app/*
getent passwd ann | cut -d: -f1,5
ls /srv/skipped
