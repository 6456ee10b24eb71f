mkdir /srv/t
printf "old: nobody\n" >/srv/t/aliases
