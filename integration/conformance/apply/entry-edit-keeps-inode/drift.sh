printf '[main]\nworkers = 1\nmine = 2\n' >/srv/host/app.ini
echo '192.0.2.30 db.example.test' >/srv/guest/hosts
