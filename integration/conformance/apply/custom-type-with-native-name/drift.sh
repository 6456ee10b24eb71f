echo 'another line' >>/srv/motto
