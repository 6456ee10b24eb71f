mkdir /srv/t /srv/staging
cd /srv/t
for f in any-owner setuid-kept setuid-chown symbolic unreplaced-absent unreplaced-dir by-mtime newer pinned-same backup-true; do echo old >$f; done
chown bin any-owner
chmod 4755 setuid-kept setuid-chown
chmod 600 symbolic
echo source >/srv/source
chmod 700 /srv/source
touch -d 2020-01-01 by-mtime
touch -d 2021-01-01 /srv/source
mkdir dir-backed-up dir-with-content dir-owned
echo inner >dir-backed-up/inner
mkdir -m 2775 setgid
chgrp bin setgid
