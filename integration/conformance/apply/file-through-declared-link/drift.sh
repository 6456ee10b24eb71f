echo 'port = 1' >/srv/queue/3.1/queue.conf
