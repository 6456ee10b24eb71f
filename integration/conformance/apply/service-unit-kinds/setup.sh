# unit NAME [SERVICE_LINE]: a service that adds a line to /srv/t/NAME.starts at each start.
unit() {
  printf '%s\n' '[Service]' "ExecStartPre=/bin/sh -c 'echo start >>/srv/t/$1.starts'" \
    'ExecStart=/bin/sleep infinity' "${2-}" '[Install]' 'WantedBy=multi-user.target' \
    >"/etc/systemd/system/$1.service"
}

mkdir /srv/t
cd /srv/t
for u in aliased linked dropped 'instance@'; do unit "tt-$u"; done
cd /etc/systemd/system
sed -i /^ExecStartPre/d tt-{aliased,linked,instance@}.service
echo Alias=tt-alias.service >>tt-aliased.service
printf '%s\n' '[Service]' 'ExecStart=/bin/sleep infinity' >tt-static.service
printf '%s\n' '[Timer]' 'OnActiveSec=1d' 'Unit=tt-static.service' '[Install]' 'WantedBy=timers.target' >tt-clock.timer
cat >/etc/init.d/tt-sysv <<'SCRIPT'
#!/bin/sh
### BEGIN INIT INFO
# Provides: tt-sysv
# Required-Start:
# Required-Stop:
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
SCRIPT
chmod +x /etc/init.d/tt-sysv
systemctl enable tt-aliased
systemctl start tt-dropped
